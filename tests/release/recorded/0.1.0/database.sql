CREATE TABLE transom_graph_edges (
  graph_key uuid NOT NULL,
  subject_key uuid NOT NULL,
  key uuid NOT NULL,
  object_key uuid NOT NULL,
  subject bytea NOT NULL,
  predicate bytea NOT NULL,
  object bytea NOT NULL
);
INSERT INTO transom_graph_edges VALUES
('04455824-e10b-619e-c564-ed4891d5b4f9', '0b67c816-e6a6-c817-657d-15cc0d155c27', '7f50dd6e-1b66-51d4-eef7-0e1e60f662fc', 'da195e9d-4ad2-6162-a0c2-f225c924a3ec', 'customer/ada', 'placed', 'order/12'),
('04455824-e10b-619e-c564-ed4891d5b4f9', 'da195e9d-4ad2-6162-a0c2-f225c924a3ec', '4ac1a762-80c0-d0f9-7b4a-abb24773b5ae', 'dc2c86c9-95cd-99e2-8651-21055aea4c9d', 'order/12', 'holds', 'item/kettle');

CREATE TABLE transom_graph_items (
  graph_key uuid NOT NULL,
  key uuid NOT NULL,
  kind text NOT NULL,
  id bytea NOT NULL,
  body bytea NOT NULL
);
INSERT INTO transom_graph_items VALUES
('04455824-e10b-619e-c564-ed4891d5b4f9', '665eb95b-42f8-95a5-34e9-bbc6848b6caa', 'document', 'returns', 'Broken goods are replaced within five days.'),
('04455824-e10b-619e-c564-ed4891d5b4f9', 'a32f4343-3576-10d1-2cf8-652b7ff45ba7', 'entity', 'order/12', '["kettle",1]'),
('04455824-e10b-619e-c564-ed4891d5b4f9', 'f86cc880-160f-9a2c-31ab-257af7554483', 'entity', 'customer/ada', '{"name":"Ada","city":"\\u0141\\u00f3d\\u017a"}');

CREATE TABLE transom_graphs (
  key uuid NOT NULL,
  tenant text NOT NULL,
  name text NOT NULL,
  entities bigint NOT NULL,
  relationships bigint NOT NULL,
  documents bigint NOT NULL
);
INSERT INTO transom_graphs VALUES
('04455824-e10b-619e-c564-ed4891d5b4f9', 'default', 'shop', '2', '2', '1');

CREATE TABLE transom_keys (
  hash uuid NOT NULL,
  id text NOT NULL,
  tenant text NOT NULL,
  read_only boolean NOT NULL,
  name text NOT NULL,
  created_at timestamp with time zone NOT NULL,
  revoked_at timestamp with time zone
);
INSERT INTO transom_keys VALUES
('56edf2ae-fabb-a3a0-2e62-a6f8951ba920', 'transom_c046c8c1b8b4', 'acme', 'false', '', '2026-12-25 16:44:32.450865+00', NULL),
('7723a707-eed5-b80f-d03c-c1a67fac0f19', 'transom_e6b8eb185118', 'default', 'false', '', '2026-12-25 16:44:30.47531+00', '2026-12-25 16:44:39.610844+00'),
('77297c74-c40c-6d65-15a0-6fb8501b9bb0', 'transom_c931d6b796c1', 'importer', 'false', '', '2026-12-25 16:44:35.560568+00', NULL),
('954d4035-c290-11be-b0c4-790954ed2b43', 'transom_d2fa9f1782b0', 'default', 'true', '', '2026-12-25 16:44:28.243553+00', NULL),
('c392ac1f-6044-2640-79c6-6442757d2961', 'transom_d10a9e36b4b1', 'default', 'false', 'backend', '2026-12-25 16:44:25.940881+00', NULL);

CREATE TABLE transom_labels (
  session_key uuid NOT NULL,
  label uuid NOT NULL
);
INSERT INTO transom_labels VALUES
('106a1c31-aea9-4821-b872-3bf0f1f5bf98', '32bcb378-4ed5-cead-2e30-8860dd4b82ab'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', 'c9b02ef7-a6f2-1488-8329-ec57a9d6cbd6'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', 'd5cfa690-0371-31e7-464d-ef4dcbe87118'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', 'e8822910-6a73-bdf1-305d-0a6244ccbc59'),
('6bfd9311-7c0f-8796-0708-760612be7472', 'a872c8f9-2b39-2f7a-e8d3-139ce3937046'),
('9e079374-10ed-f8cc-2185-63faab27268d', '32bcb378-4ed5-cead-2e30-8860dd4b82ab'),
('a141dc40-19a9-f16e-928b-000766598e9d', 'e8822910-6a73-bdf1-305d-0a6244ccbc59'),
('f1f7f9bf-1386-cb6d-17c8-c987e9d31210', 'c8e3dded-00cf-25a8-339f-081ea7170c7d');

CREATE TABLE transom_messages (
  session_key uuid NOT NULL,
  seq bigint NOT NULL,
  created_at timestamp with time zone NOT NULL,
  tokens integer NOT NULL,
  reasoning_tokens integer NOT NULL,
  stamp integer NOT NULL,
  size integer NOT NULL,
  kind smallint NOT NULL,
  traits smallint NOT NULL,
  pinned boolean NOT NULL,
  links bigint[],
  metadata bytea,
  body bytea NOT NULL
);
INSERT INTO transom_messages VALUES
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '1', '2026-12-25 16:44:57.47391+00', '11', '0', '1727904553', '77', '0', '64', 'true', NULL, NULL, '{"role":"system","content":[{"type":"text","text":"Check the stock first."}]}'),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '2', '2026-12-25 16:44:57.47391+00', '16', '0', '1727904553', '68', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": "Are the whisk and the sieve in stock?"}'),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '3', '2026-12-25 16:44:57.47391+00', '114', '16', '1727904553', '278', '3', '80', 'false', '{5543576555639624343,-2927866590237928253}', NULL, '{"role": "assistant", "content": [{"type": "thinking", "thinking": "Look up both.", "signature": "c2lnbmVk"}, {"type": "tool_use", "id": "toolu_1", "name": "stock", "input": {"item": "whisk"}}, {"type": "tool_use", "id": "toolu_2", "name": "stock", "input": {"item": "sieve"}}]}'),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '4', '2026-12-25 16:44:57.47391+00', '49', '0', '1727904553', '186', '4', '64', 'false', '{5543576555639624343,-2927866590237928253}', NULL, '{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "7 left"}, {"type": "tool_result", "tool_use_id": "toolu_2", "content": "?", "is_error": true}]}'),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '5', '2026-12-25 16:44:57.47391+00', '19', '0', '1727904553', '106', '2', '64', 'false', NULL, NULL, '{"role": "assistant", "content": [{"type": "text", "text": "The whisk is. I could not check the sieve."}]}'),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '6', '2026-12-25 16:44:57.47391+00', '11', '0', '1727904553', '115', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": [{"type": "text", "text": "One whisk, then.", "cache_control": {"type": "ephemeral"}}]}'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '1', '2026-12-25 16:44:59.045871+00', '8', '0', '1227487827', '46', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Use the context."}'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '2', '2026-12-25 16:44:59.045871+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '3', '2026-12-25 16:44:59.045871+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '4', '2026-12-25 16:44:59.045871+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '5', '2026-12-25 16:44:59.045871+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}'),
('106a1c31-aea9-4821-b872-3bf0f1f5bf98', '1', '2026-12-25 16:44:57.605465+00', '8', '0', '1227487827', '44', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Acme''s kettle"}'),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '1', '2026-12-25 16:44:57.497694+00', '7', '0', '1227487827', '50', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "\\u0141\\u00f3d\\u017a"}'),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '2', '2026-12-25 16:44:57.497694+00', '13', '0', '1227487827', '103', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "\\u0627\\u0644\\u0645\\u064e\\u062f\\u0652\\u0631\\u064e\\u0633\\u064e\\u0629\\u0650"}'),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '3', '2026-12-25 16:44:57.497694+00', '11', '0', '1227487827', '73', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "\\u05e9\\u05b8\\u05c1\\u05dc\\u05d5\\u05b9\\u05dd"}'),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '4', '2026-12-25 16:44:57.497694+00', '11', '0', '1227487827', '67', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Troms\\u00f8 \\u0662\\u0660\\u0662\\u0664"}'),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '5', '2026-12-25 16:44:57.534983+00', '9', '0', '1227487827', '57', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Again: \\u0141\\u00f3d\\u017a"}'),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '6', '2026-12-25 16:44:57.547868+00', '15', '0', '1227487827', '110', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Again: \\u0627\\u0644\\u0645\\u064e\\u062f\\u0652\\u0631\\u064e\\u0633\\u064e\\u0629\\u0650"}'),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '7', '2026-12-25 16:44:57.563683+00', '13', '0', '1227487827', '80', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Again: \\u05e9\\u05b8\\u05c1\\u05dc\\u05d5\\u05b9\\u05dd"}'),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '8', '2026-12-25 16:44:57.576281+00', '12', '0', '1227487827', '74', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Again: Troms\\u00f8 \\u0662\\u0660\\u0662\\u0664"}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '1', '2026-12-25 16:44:57.321247+00', '12', '0', '1227487827', '66', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"You help a kitchen shop''s customers."}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '2', '2026-12-25 16:44:57.402376+00', '9', '0', '1227487827', '68', '1', '0', 'true', NULL, '{"via": "web"}', '{"role": "user", "content": "My kettle came cracked."}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '3', '2026-12-25 16:44:57.402376+00', '18', '0', '1227487827', '157', '3', '64', 'false', '{1533963672983828407}', NULL, '{"role": "assistant", "content": null, "tool_calls": [{"id": "call_1", "type": "function", "function": {"name": "look_up", "arguments": "{\\"order\\": 12}"}}]}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '4', '2026-12-25 16:44:57.402376+00', '26', '0', '1227487827', '121', '4', '64', 'false', '{1533963672983828407}', NULL, '{"role": "tool", "tool_call_id": "call_1", "content": "{\\"order\\": 12, \\"item\\": \\"kettle\\", \\"status\\": \\"delivered\\"}"}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '5', '2026-12-25 16:44:57.402376+00', '40', '0', '0', '73', '2', '64', 'false', NULL, NULL, '{"role": "assistant", "content": "I can send another, or give a refund."}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '6', '2026-12-25 16:44:57.402376+00', '259', '0', '1227487827', '196', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="}}]}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '7', '2026-12-25 16:44:57.402376+00', '9', '0', '1227487827', '87', '2', '32', 'false', NULL, NULL, '{"role": "assistant", "content": "I see the crack.", "refusal": null, "tool_calls": []}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '8', '2026-12-25 16:44:57.402376+00', '12', '0', '1227487827', '84', '4', '64', 'false', '{-8570037914303624174}', NULL, '{"role": "tool", "tool_call_id": "call_lost", "content": "This result has no call."}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '9', '2026-12-25 16:44:57.402376+00', '19', '0', '1227487827', '122', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Send it to Caf\\u00e9 M\\u00fcller, Hauptstra\\u00dfe 5. \\u4e0d\\u8981\\u9000\\u6b3e \\ud83d\\ude42"}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '10', '2026-12-25 16:44:57.402376+00', '13', '0', '1227487827', '153', '3', '64', 'false', '{1033066911087167915}', NULL, '{"role": "assistant", "content": null, "tool_calls": [{"id": "call_unanswered", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}]}'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '11', '2026-12-25 16:44:57.4256+00', '11', '0', '1227487827', '79', '1', '0', 'false', NULL, NULL, '{"content":"Thanks\\u0000, it\\u2019s here.", "z": 1.50, "a": 1e2, "role":"user"}'),
('6bfd9311-7c0f-8796-0708-760612be7472', '0', '2026-12-25 16:44:58.416667+00', '8', '0', '1227487827', '42', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"I came last."}'),
('6bfd9311-7c0f-8796-0708-760612be7472', '1', '2026-12-25 16:44:57.868573+00', '9', '0', '1227487827', '60', '1', '0', 'true', NULL, '{"stars":5}', '{"role": "user", "content": "Teach me porridge."}'),
('6bfd9311-7c0f-8796-0708-760612be7472', '2', '2026-12-25 16:44:57.868573+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}'),
('6bfd9311-7c0f-8796-0708-760612be7472', '4', '2026-12-25 16:44:57.868573+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}'),
('6bfd9311-7c0f-8796-0708-760612be7472', '5', '2026-12-25 16:44:57.868573+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}'),
('6bfd9311-7c0f-8796-0708-760612be7472', '7', '2026-12-25 16:44:58.244805+00', '8', '0', '1227487827', '42', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Is it done?"}'),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '1', '2026-12-25 16:44:59.655618+00', '7', '0', '1227487827', '39', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Be brief."}'),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '2', '2026-12-25 16:44:59.655618+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}'),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '3', '2026-12-25 16:44:59.655618+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}'),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '4', '2026-12-25 16:44:59.655618+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}'),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '5', '2026-12-25 16:44:59.655618+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}'),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '1', '2026-12-25 16:44:57.44713+00', '9', '0', '1912157137', '58', '0', '1', 'true', NULL, NULL, '{"role": "developer", "content": "Quote prices in euros."}'),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '2', '2026-12-25 16:44:57.44713+00', '11', '0', '1912157137', '57', '1', '1', 'false', NULL, NULL, '{"role": "user", "content": "What does the teapot cost?"}'),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '3', '2026-12-25 16:44:57.44713+00', '4', '4', '1912157137', '86', '5', '83', 'false', NULL, NULL, '{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAAsealed"}'),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '4', '2026-12-25 16:44:57.44713+00', '11', '0', '1912157137', '92', '3', '67', 'false', '{4895413496900842574}', NULL, '{"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "price", "arguments": "{}"}'),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '5', '2026-12-25 16:44:57.44713+00', '9', '0', '1912157137', '71', '4', '69', 'false', '{4895413496900842574}', NULL, '{"type": "function_call_output", "call_id": "c1", "output": "24 euros"}'),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '6', '2026-12-25 16:44:57.44713+00', '11', '0', '1912157137', '174', '2', '3', 'false', NULL, NULL, '{"type": "message", "id": "msg_reply", "role": "assistant", "status": "completed", "content": [{"type": "output_text", "text": "The teapot is \\u20ac24.", "annotations": []}]}'),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '7', '2026-12-25 16:44:57.44713+00', '9', '0', '1912157137', '154', '1', '1', 'false', NULL, NULL, '{"role": "user", "content": "\\u0421\\u043a\\u043e\\u043b\\u044c\\u043a\\u043e \\u0441\\u0442\\u043e\\u0438\\u0442 \\u0434\\u043e\\u0441\\u0442\\u0430\\u0432\\u043a\\u0430?"}'),
('9e079374-10ed-f8cc-2185-63faab27268d', '1', '2026-12-25 16:44:57.605465+00', '8', '0', '1227487827', '44', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Acme''s kettle"}'),
('a141dc40-19a9-f16e-928b-000766598e9d', '1', '2026-12-25 16:44:59.045871+00', '8', '0', '1227487827', '46', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Use the context."}'),
('a141dc40-19a9-f16e-928b-000766598e9d', '2', '2026-12-25 16:44:59.045871+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}'),
('a141dc40-19a9-f16e-928b-000766598e9d', '3', '2026-12-25 16:44:59.045871+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}'),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '3', '2026-12-25 16:45:02.171145+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}'),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '4', '2026-12-25 16:45:02.171145+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}'),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', '1', '2026-12-25 16:44:59.415639+00', '5', '0', '1912157137', '36', '1', '1', 'false', NULL, NULL, '{"role": "user", "content": "Hello"}'),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', '2', '2026-12-25 16:44:59.415639+00', '6', '0', '1912157137', '105', '2', '3', 'false', NULL, NULL, '{"type": "message", "id": "msg_reply", "role": "assistant", "status": "completed", "content": "Welcome."}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '1', '2026-12-25 16:44:58.562124+00', '7', '0', '1227487827', '39', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Be brief."}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '8', '2026-12-25 16:44:58.684774+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 4?"}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '9', '2026-12-25 16:44:58.684774+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 4 minutes."}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '10', '2026-12-25 16:44:58.726563+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 5?"}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '11', '2026-12-25 16:44:58.726563+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 5 minutes."}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '12', '2026-12-25 16:44:58.802849+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 6?"}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '13', '2026-12-25 16:44:58.802849+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 6 minutes."}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '14', '2026-12-25 16:44:58.859623+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 7?"}'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '15', '2026-12-25 16:44:58.859623+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 7 minutes."}'),
('f1287b54-1731-3567-c634-d6c3b469b0e1', '1', '2026-12-25 16:45:02.782956+00', '7', '0', '1227487827', '48', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "An expired kettle"}'),
('f1f7f9bf-1386-cb6d-17c8-c987e9d31210', '2', '2026-12-25 16:44:59.494301+00', '8', '0', '1912157137', '43', '1', '1', 'false', NULL, NULL, '{"role": "user", "content": "Do you ship?"}'),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '1', '2026-12-25 16:44:59.8006+00', '7', '0', '1227487827', '39', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Be brief."}'),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '2', '2026-12-25 16:44:59.8006+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}'),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '3', '2026-12-25 16:44:59.8006+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}'),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '4', '2026-12-25 16:44:59.8006+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}'),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '5', '2026-12-25 16:44:59.8006+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}');

CREATE TABLE transom_receipts (
  scope uuid NOT NULL,
  key uuid NOT NULL,
  request uuid NOT NULL,
  epoch bigint NOT NULL,
  version bigint NOT NULL,
  last_seq bigint NOT NULL,
  details bytea NOT NULL,
  created_at timestamp with time zone NOT NULL
);
INSERT INTO transom_receipts VALUES
('04455824-e10b-619e-c564-ed4891d5b4f9', '3368c71e-054e-fa0c-b3dc-98c4c5abf97f', '26a00d77-e924-9629-d2e5-005285adb132', '0', '0', '0', '{"entities":2,"relationships":2,"documents":1}', '2026-12-25 16:44:59.00198+00'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '1c06260d-821c-5381-defa-38412b686111', 'f5f2a3e8-5039-6f44-9300-dbf02e3a905d', '279637607180190', '2', '5', 'null', '2026-12-25 16:44:59.091993+00'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '986fd123-ebae-165a-1337-5b933319fd6a', '5f5c2b94-a5bf-3bc8-65b4-5dca44f6f319', '37512533979420', '1', '3', '[{"id":"fork","model":"gpt-4o","format":"openai_chat","policy":{"max_tokens":2000},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":3,"token_count":29,"version":1,"created_at":"2026-12-25T16:44:59.250474Z","updated_at":"2026-12-25T16:44:59.250474Z","expires_at":null},false]', '2026-12-25 16:44:59.250474+00'),
('136f1d2f-2866-63ba-dfae-c1d68b6d71fc', '7099d133-4a02-78ec-1f7a-68e866a15781', '2f2aba67-f148-13fc-f0e3-b2b95e6062dc', '108993038301439', '1', '0', '[{"id":"ses_aa19dcce2ae0b34b4ab57782","model":"gpt-4o","format":"openai_chat","policy":{},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":0,"token_count":0,"version":1,"created_at":"2026-12-25T16:44:57.698912Z","updated_at":"2026-12-25T16:44:57.698912Z","expires_at":null},false]', '2026-12-25 16:44:57.698912+00'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '451e2355-5d98-cce3-c7d0-7e7559d6d6f8', 'cf94e75d-8f85-2d08-9f91-e15f822a48ff', '181877417118941', '3', '11', '["gpt-4o","openai_chat"]', '2026-12-25 16:44:57.4256+00'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', 'f941048e-13ec-8142-ac2c-b5285ca83dc7', '1ed46052-2b6f-51bf-5aa7-27e14e365949', '181877417118941', '2', '10', '["gpt-4o","openai_chat"]', '2026-12-25 16:44:57.402376+00'),
('6484a256-ec7a-da18-4385-9dd5b5df6b0f', '92cd4e5b-d08e-2c6e-d083-ff90061e1ae4', 'c18a4c49-d91e-9e8a-5882-bcf06059daa6', '0', '0', '0', '1', '2026-12-25 16:45:02.678336+00'),
('6bfd9311-7c0f-8796-0708-760612be7472', '12ce2890-213d-dc74-7155-e317713ee0e3', 'e3e14302-183c-4f03-db18-4e2ca200fdd1', '113375443511046', '3', '6', '[{"id":"msg_671d47096706000000000003","message":null,"tokens":11,"pinned":false,"metadata":{},"created_at":"2026-12-25T16:44:57.868573Z"},"gpt-4o","openai_chat"]', '2026-12-25 16:44:58.05556+00'),
('6bfd9311-7c0f-8796-0708-760612be7472', '25d07ed6-2ea3-0832-a07e-54e89535a4fb', 'da3ec99f-43c2-9440-a441-674051033386', '113375443511046', '6', '7', 'null', '2026-12-25 16:44:58.416667+00'),
('6bfd9311-7c0f-8796-0708-760612be7472', '531c32b1-3d35-3bbb-c9c7-557543af1998', 'a71fbb4d-9804-b77f-9a80-ff04563ad13f', '113375443511046', '7', '7', '[{"id":"edited","model":"gpt-4o","format":"openai_chat","policy":{"max_tokens":2000},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":6,"token_count":56,"version":7,"created_at":"2026-12-25T16:44:57.868573Z","updated_at":"2026-12-25T16:44:58.487057Z","expires_at":null},false]', '2026-12-25 16:44:58.487057+00'),
('6bfd9311-7c0f-8796-0708-760612be7472', '693675bc-5a92-1b0a-d8c1-e8a5afc08170', 'ef844657-76dd-7c9d-ea77-a976d06c580b', '113375443511046', '2', '6', '[{"id":"msg_671d47096706000000000001","message":null,"tokens":9,"pinned":false,"metadata":{},"created_at":"2026-12-25T16:44:57.868573Z"},"gpt-4o","openai_chat"]', '2026-12-25 16:44:57.887307+00'),
('6bfd9311-7c0f-8796-0708-760612be7472', 'cf9c826a-c60d-850f-bfab-6f904e4a35b9', 'ad247c37-91c2-8596-5684-027d9f337ee2', '113375443511046', '4', '6', '[{"id":"msg_671d47096706000000000001","message":null,"tokens":9,"pinned":true,"metadata":{},"created_at":"2026-12-25T16:44:57.868573Z"},"gpt-4o","openai_chat"]', '2026-12-25 16:44:58.195065+00'),
('6bfd9311-7c0f-8796-0708-760612be7472', 'fe8cf65d-c8f2-87f4-0a94-f42cbeaa7829', 'e14962e2-9ece-c485-24e7-63b1091edd29', '113375443511046', '5', '7', '["gpt-4o","openai_chat"]', '2026-12-25 16:44:58.244805+00'),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '820fa495-9362-d1cb-36e8-1fad8a12de33', 'e0daa43b-45b6-48cb-91df-d8c89eda8054', '113373984490300', '2', '5', '"msg_671cf012833c000000000003"', '2026-12-25 16:44:59.700538+00'),
('9e079374-10ed-f8cc-2185-63faab27268d', '413baa3e-0c72-17cc-d8b9-d06f02098cad', '38f027ed-31f6-8b98-6693-0943a1eb92fd', '170365284293597', '1', '1', '[{"id":"ses_e581469f7477500d330ee99d","model":"gpt-4o","format":"openai_chat","policy":{},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":1,"token_count":8,"version":1,"created_at":"2026-12-25T16:44:57.780658Z","updated_at":"2026-12-25T16:44:57.780658Z","expires_at":null},false]', '2026-12-25 16:44:57.780658+00'),
('9e079374-10ed-f8cc-2185-63faab27268d', 'edc4aa54-555a-1a61-b51d-12e7922c08ae', 'afb2d1f9-edcd-1a28-5333-129f1197f37a', '49354951342432', '1', '1', '[{"id":"chat","model":"gpt-4o","format":"openai_chat","policy":{},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":1,"token_count":8,"version":1,"created_at":"2026-12-25T16:44:57.605465Z","updated_at":"2026-12-25T16:44:57.605465Z","expires_at":null},false]', '2026-12-25 16:44:57.605465+00'),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', '35e657f0-6ef5-c041-4897-04e4e1b8fe6e', 'aab4686b-e1ba-ae65-2d2a-90d6428b1364', '210602118606397', '2', '2', 'null', '2026-12-25 16:44:59.415639+00'),
('f1f7f9bf-1386-cb6d-17c8-c987e9d31210', 'bfd8b0bf-679d-4a0a-40ae-b8bb8d483280', 'bfd8b0bf-679d-4a0a-40ae-b8bb8d483280', '48416753036812', '2', '1', '0', '2026-12-25 16:44:59.548988+00');

CREATE TABLE transom_schema_version (
  version_num character varying(32) NOT NULL
);
INSERT INTO transom_schema_version VALUES
('0005');

CREATE TABLE transom_sections (
  session_key uuid NOT NULL,
  name text NOT NULL,
  body bytea NOT NULL
);
INSERT INTO transom_sections VALUES
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', 'customer', '{"graph":"shop","entity_ids":["customer/ada"],"depth":2,"document_ids":["returns"],"weight":2.0}'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', 'policy', '{"content":"No refunds on food.","sources":[{"type":"document","id":"food"}]}'),
('a141dc40-19a9-f16e-928b-000766598e9d', 'customer', '{"graph":"shop","entity_ids":["customer/ada"],"depth":2,"document_ids":["returns"],"weight":2.0}'),
('a141dc40-19a9-f16e-928b-000766598e9d', 'policy', '{"content":"No refunds on food.","sources":[{"type":"document","id":"food"}]}');

CREATE TABLE transom_sessions (
  key uuid NOT NULL,
  tenant text NOT NULL,
  id text NOT NULL,
  epoch bigint NOT NULL,
  version bigint NOT NULL,
  model text NOT NULL,
  format text NOT NULL,
  policy text NOT NULL,
  max_stored_messages bigint,
  ttl_seconds bigint,
  metadata bytea NOT NULL,
  lowest_seq bigint NOT NULL,
  last_seq bigint NOT NULL,
  first_seq bigint NOT NULL,
  message_count bigint NOT NULL,
  token_count bigint NOT NULL,
  pinned_count bigint NOT NULL,
  written_messages bigint NOT NULL,
  written_tokens bigint NOT NULL,
  edited_through bigint,
  created_at timestamp with time zone NOT NULL,
  updated_at timestamp with time zone NOT NULL,
  expires_at timestamp with time zone,
  section_count integer DEFAULT 0 NOT NULL,
  summary_through bigint,
  first_evicted bigint,
  summary_seen bigint,
  summary_wanted bigint,
  summary_error text
);
INSERT INTO transom_sessions VALUES
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', 'default', 'anthropic', '103142926804669', '1', 'claude-sonnet-4-5', 'anthropic', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '6', '1', '6', '220', '1', '5', '209', NULL, '2026-12-25 16:44:57.47391+00', '2026-12-25 16:44:57.47391+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', 'default', 'sections', '279637607180190', '3', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '5', '1', '5', '50', '1', '4', '42', '5', '2026-12-25 16:44:59.045871+00', '2026-12-25 16:44:59.163961+00', NULL, '2', NULL, NULL, NULL, NULL, NULL),
('106a1c31-aea9-4821-b872-3bf0f1f5bf98', 'acme', 'ses_e581469f7477500d330ee99d', '170365284293597', '1', 'gpt-4o', 'openai_chat', '{}', NULL, NULL, '{"customer": "ada"}', '1', '1', '1', '1', '8', '0', '1', '8', NULL, '2026-12-25 16:44:57.780658+00', '2026-12-25 16:44:57.780658+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('136f1d2f-2866-63ba-dfae-c1d68b6d71fc', 'acme', 'ses_aa19dcce2ae0b34b4ab57782', '108993038301439', '1', 'gpt-4o', 'openai_chat', '{}', NULL, NULL, '{}', '1', '0', '1', '0', '0', '0', '0', '0', NULL, '2026-12-25 16:44:57.698912+00', '2026-12-25 16:44:57.698912+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', 'default', 'spellings', '237526898704701', '5', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '8', '1', '8', '91', '0', '8', '91', NULL, '2026-12-25 16:44:57.497694+00', '2026-12-25 16:44:57.576281+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', 'default', 'chat', '181877417118941', '3', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, '3600', '{"customer": "ada", "priority": 2, "tags": ["broken", "\\u00e9"]}', '1', '11', '1', '11', '428', '2', '9', '407', NULL, '2026-12-25 16:44:57.321247+00', '2026-12-25 16:44:57.4256+00', '2026-12-25 17:44:57.4256+00', '0', NULL, NULL, NULL, NULL, NULL),
('6bfd9311-7c0f-8796-0708-760612be7472', 'default', 'edited', '113375443511046', '7', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{"customer":"bo"}', '0', '7', '0', '6', '56', '2', '4', '39', '7', '2026-12-25 16:44:57.868573+00', '2026-12-25 16:44:58.487057+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('6eba4862-3699-5d09-6192-3e3a78956f6e', 'default', 'summarised', '113373984490300', '2', 'gpt-4o', 'openai_chat', '{"max_tokens":400,"max_messages":2}', NULL, NULL, '{}', '1', '5', '1', '5', '49', '1', '4', '42', NULL, '2026-12-25 16:44:59.655618+00', '2026-12-25 16:44:59.700538+00', NULL, '0', '3', NULL, NULL, NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', 'default', 'responses', '65480378339331', '1', 'gpt-4o', 'openai_responses', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '7', '1', '7', '64', '1', '6', '55', NULL, '2026-12-25 16:44:57.44713+00', '2026-12-25 16:44:57.44713+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('9e079374-10ed-f8cc-2185-63faab27268d', 'acme', 'chat', '49354951342432', '1', 'gpt-4o', 'openai_chat', '{}', NULL, NULL, '{"customer": "ada"}', '1', '1', '1', '1', '8', '0', '1', '8', NULL, '2026-12-25 16:44:57.605465+00', '2026-12-25 16:44:57.605465+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('a141dc40-19a9-f16e-928b-000766598e9d', 'default', 'fork', '37512533979420', '1', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{"customer": "ada"}', '1', '3', '1', '3', '29', '1', '2', '21', '3', '2026-12-25 16:44:59.250474+00', '2026-12-25 16:44:59.250474+00', NULL, '2', NULL, NULL, NULL, NULL, NULL),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', 'default', 'backlog', '28214530878166', '2', 'gpt-4o', 'openai_chat', '{"max_tokens":400,"max_messages":2,"auto_summary":true}', '2', NULL, '{}', '1', '4', '1', '2', '21', '0', '4', '42', '4', '2026-12-25 16:45:02.133378+00', '2026-12-25 16:45:02.171145+00', NULL, '0', NULL, '1', '0', NULL, '{"code":"model_error","detail":"The summarising model answered with status 400.","attempts":1}'),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', 'default', 'conversation', '210602118606397', '2', 'gpt-4o', 'openai_responses', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '2', '1', '2', '11', '0', '2', '11', NULL, '2026-12-25 16:44:59.377702+00', '2026-12-25 16:44:59.415639+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', 'default', 'capped', '62767774475393', '8', 'gpt-4o', 'openai_chat', '{"max_tokens":70,"stride":0.3}', '9', NULL, '{}', '1', '15', '1', '9', '91', '1', '14', '147', '15', '2026-12-25 16:44:58.562124+00', '2026-12-25 16:44:58.859623+00', NULL, '0', NULL, '2', NULL, NULL, NULL),
('f1287b54-1731-3567-c634-d6c3b469b0e1', 'default', 'expired', '225576910240059', '1', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, '3', '{}', '1', '1', '1', '1', '7', '0', '1', '7', NULL, '2026-12-25 16:45:02.782956+00', '2026-12-25 16:45:02.782956+00', '2026-12-25 16:45:05.782956+00', '0', NULL, NULL, NULL, NULL, NULL),
('f1f7f9bf-1386-cb6d-17c8-c987e9d31210', 'default', 'conv_15e4949ea23f679ff22b6f9a', '48416753036812', '2', 'gpt-4o', 'openai_responses', '{}', NULL, NULL, '{"topic": "post"}', '1', '2', '1', '1', '8', '0', '1', '8', '2', '2026-12-25 16:44:59.494301+00', '2026-12-25 16:44:59.548988+00', NULL, '0', NULL, NULL, NULL, NULL, NULL),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', 'default', 'automatic', '178244607197146', '1', 'gpt-4o', 'openai_chat', '{"max_tokens":400,"max_messages":2,"auto_summary":true}', NULL, NULL, '{}', '1', '5', '1', '5', '49', '1', '4', '42', NULL, '2026-12-25 16:44:59.8006+00', '2026-12-25 16:44:59.8006+00', NULL, '0', '3', NULL, '1', NULL, NULL);

CREATE TABLE transom_summaries (
  session_key uuid NOT NULL,
  text bytea NOT NULL,
  automatic boolean NOT NULL
);
INSERT INTO transom_summaries VALUES
('6eba4862-3699-5d09-6192-3e3a78956f6e', 'Step 1 takes a minute.', 'false'),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', 'They began a recipe.', 'true');

CREATE TABLE transom_summary_backlog (
  session_key uuid NOT NULL,
  seq bigint NOT NULL,
  body bytea NOT NULL
);
INSERT INTO transom_summary_backlog VALUES
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '1', '{"role": "user", "content": "What is step 1?"}'),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '2', '{"role": "assistant", "content": "Stir for 1 minutes."}');

CREATE TABLE transom_summary_jobs (
  session_key uuid NOT NULL,
  lease uuid NOT NULL,
  not_before timestamp with time zone NOT NULL,
  attempts integer NOT NULL
);
INSERT INTO transom_summary_jobs VALUES
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '350a096c-2843-4712-9522-0a20a5431642', '2026-12-25 16:45:03.722661+00', '1');

CREATE TABLE transom_words (
  session_key uuid NOT NULL,
  last_seq bigint NOT NULL,
  first_seq bigint NOT NULL,
  created_at timestamp with time zone NOT NULL,
  size integer NOT NULL,
  tenant text NOT NULL,
  words tsvector NOT NULL
);
INSERT INTO transom_words VALUES
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '6', '1', '2026-12-25 16:44:57.47391+00', '830', 'default', '''#021d179a-79a5-c4f6-c3f4-18375e4c2f4d'' ''7'' ''@default'' ''and'' ''are'' ''both'' ''check'' ''could'' ''first'' ''i'' ''in'' ''is'' ''item'' ''left'' ''look'' ''not'' ''one'' ''sieve'' ''stock'' ''the'' ''then'' ''up'' ''whisk'''),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '5', '1', '2026-12-25 16:44:59.045871+00', '248', 'default', '''#0b66e6ef-1f2f-d28c-9972-1cb0122c4452'' ''1'' ''2'' ''@default'' ''context'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''the'' ''use'' ''what'''),
('106a1c31-aea9-4821-b872-3bf0f1f5bf98', '1', '1', '2026-12-25 16:44:57.605465+00', '44', 'acme', '''#106a1c31-aea9-4821-b872-3bf0f1f5bf98'' ''@acme'' ''acme'' ''kettle'' ''s'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '4', '1', '2026-12-25 16:44:57.497694+00', '293', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''@default'' ''tromsø'' ''łodz'' ''שָׁלוֹם'' ''المَدْرَسَةِ'' ''٢٠٢٤'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '5', '5', '2026-12-25 16:44:57.534983+00', '57', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''@default'' ''again'' ''łodz'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '6', '6', '2026-12-25 16:44:57.547868+00', '110', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''@default'' ''again'' ''المَدْرَسَةِ'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '7', '7', '2026-12-25 16:44:57.563683+00', '80', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''@default'' ''again'' ''שָׁלוֹם'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '8', '8', '2026-12-25 16:44:57.576281+00', '74', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''@default'' ''again'' ''tromsø'' ''٢٠٢٤'''),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '1', '1', '2026-12-25 16:44:57.321247+00', '66', 'default', '''#51f8d32d-dc21-df6d-e477-e4801b5a86a0'' ''@default'' ''a'' ''customers'' ''help'' ''kitchen'' ''s'' ''shop'' ''you'''),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '10', '2', '2026-12-25 16:44:57.402376+00', '1061', 'default', '''#51f8d32d-dc21-df6d-e477-e4801b5a86a0'' ''12'' ''5'' ''@default'' ''a'' ''another'' ''cafe'' ''call'' ''came'' ''can'' ''crack'' ''cracked'' ''delivered'' ''give'' ''has'' ''hauptstrasse'' ''i'' ''it'' ''item'' ''kettle'' ''look'' ''muller'' ''my'' ''no'' ''or'' ''order'' ''refund'' ''result'' ''see'' ''send'' ''status'' ''the'' ''this'' ''to'' ''up'' ''不'' ''不要'' ''款'' ''要'' ''要退'' ''退'' ''退款'' ''🙂'''),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '11', '11', '2026-12-25 16:44:57.4256+00', '79', 'default', '''#51f8d32d-dc21-df6d-e477-e4801b5a86a0'' ''@default'' ''here'' ''it'' ''s'' ''thanks'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '0', '0', '2026-12-25 16:44:58.416667+00', '42', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''@default'' ''came'' ''i'' ''last'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '1', '1', '2026-12-25 16:44:57.868573+00', '49', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''@default'' ''me'' ''porridge'' ''teach'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '2', '2', '2026-12-25 16:44:57.868573+00', '46', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''1'' ''@default'' ''is'' ''step'' ''what'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '4', '4', '2026-12-25 16:44:57.868573+00', '46', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''2'' ''@default'' ''is'' ''step'' ''what'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '5', '5', '2026-12-25 16:44:57.868573+00', '55', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''2'' ''@default'' ''for'' ''minutes'' ''stir'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '7', '7', '2026-12-25 16:44:58.244805+00', '42', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''@default'' ''done'' ''is'' ''it'''),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '5', '1', '2026-12-25 16:44:59.655618+00', '241', 'default', '''#6eba4862-3699-5d09-6192-3e3a78956f6e'' ''1'' ''2'' ''@default'' ''be'' ''brief'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '7', '1', '2026-12-25 16:44:57.44713+00', '692', 'default', '''#9d52f131-0fb6-8a6c-fed5-0299c5866e1c'' ''24'' ''@default'' ''cost'' ''does'' ''euros'' ''in'' ''is'' ''price'' ''prices'' ''quote'' ''teapot'' ''the'' ''what'' ''доставка'' ''сколько'' ''стоит'''),
('9e079374-10ed-f8cc-2185-63faab27268d', '1', '1', '2026-12-25 16:44:57.605465+00', '44', 'acme', '''#9e079374-10ed-f8cc-2185-63faab27268d'' ''@acme'' ''acme'' ''kettle'' ''s'''),
('a141dc40-19a9-f16e-928b-000766598e9d', '1', '1', '2026-12-25 16:44:59.045871+00', '46', 'default', '''#a141dc40-19a9-f16e-928b-000766598e9d'' ''@default'' ''context'' ''the'' ''use'''),
('a141dc40-19a9-f16e-928b-000766598e9d', '2', '2', '2026-12-25 16:44:59.045871+00', '46', 'default', '''#a141dc40-19a9-f16e-928b-000766598e9d'' ''1'' ''@default'' ''is'' ''step'' ''what'''),
('a141dc40-19a9-f16e-928b-000766598e9d', '3', '3', '2026-12-25 16:44:59.045871+00', '55', 'default', '''#a141dc40-19a9-f16e-928b-000766598e9d'' ''1'' ''@default'' ''for'' ''minutes'' ''stir'''),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '4', '3', '2026-12-25 16:45:02.171145+00', '101', 'default', '''#b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef'' ''2'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', '2', '1', '2026-12-25 16:44:59.415639+00', '141', 'default', '''#c9e0f7c5-44fc-54ea-7955-60a93953c4d3'' ''@default'' ''hello'' ''welcome'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '1', '1', '2026-12-25 16:44:58.562124+00', '39', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''@default'' ''be'' ''brief'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '9', '8', '2026-12-25 16:44:58.684774+00', '101', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''4'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '11', '10', '2026-12-25 16:44:58.726563+00', '101', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''5'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '13', '12', '2026-12-25 16:44:58.802849+00', '101', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''6'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '15', '14', '2026-12-25 16:44:58.859623+00', '101', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''7'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('f1287b54-1731-3567-c634-d6c3b469b0e1', '1', '1', '2026-12-25 16:45:02.782956+00', '48', 'default', '''#f1287b54-1731-3567-c634-d6c3b469b0e1'' ''@default'' ''an'' ''expired'' ''kettle'''),
('f1f7f9bf-1386-cb6d-17c8-c987e9d31210', '2', '2', '2026-12-25 16:44:59.494301+00', '43', 'default', '''#f1f7f9bf-1386-cb6d-17c8-c987e9d31210'' ''@default'' ''do'' ''ship'' ''you'''),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '5', '1', '2026-12-25 16:44:59.8006+00', '241', 'default', '''#f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118'' ''1'' ''2'' ''@default'' ''be'' ''brief'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what''');

ALTER TABLE transom_graph_edges ADD CONSTRAINT transom_graph_edges_pkey PRIMARY KEY (graph_key, subject_key, key);
ALTER TABLE transom_graph_items ADD CONSTRAINT transom_graph_items_pkey PRIMARY KEY (graph_key, key);
ALTER TABLE transom_graphs ADD CONSTRAINT transom_graphs_pkey PRIMARY KEY (key);
ALTER TABLE transom_keys ADD CONSTRAINT transom_keys_pkey PRIMARY KEY (hash);
ALTER TABLE transom_labels ADD CONSTRAINT transom_labels_pkey PRIMARY KEY (session_key, label);
ALTER TABLE transom_messages ADD CONSTRAINT transom_messages_pkey PRIMARY KEY (session_key, seq);
ALTER TABLE transom_receipts ADD CONSTRAINT transom_receipts_pkey PRIMARY KEY (scope, key);
ALTER TABLE transom_schema_version ADD CONSTRAINT transom_schema_version_pkc PRIMARY KEY (version_num);
ALTER TABLE transom_sections ADD CONSTRAINT transom_sections_pkey PRIMARY KEY (session_key, name);
ALTER TABLE transom_sessions ADD CONSTRAINT transom_sessions_pkey PRIMARY KEY (key);
ALTER TABLE transom_summaries ADD CONSTRAINT transom_summaries_pkey PRIMARY KEY (session_key);
ALTER TABLE transom_summary_backlog ADD CONSTRAINT transom_summary_backlog_pkey PRIMARY KEY (session_key, seq);
ALTER TABLE transom_summary_jobs ADD CONSTRAINT transom_summary_jobs_pkey PRIMARY KEY (session_key);
ALTER TABLE transom_words ADD CONSTRAINT transom_words_pkey PRIMARY KEY (session_key, last_seq);
ALTER TABLE transom_labels ADD CONSTRAINT transom_labels_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_sections ADD CONSTRAINT transom_sections_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_summaries ADD CONSTRAINT transom_summaries_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_summary_backlog ADD CONSTRAINT transom_summary_backlog_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_summary_jobs ADD CONSTRAINT transom_summary_jobs_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
CREATE INDEX transom_graph_edges_inward ON transom_graph_edges USING btree (graph_key, object_key, key);
CREATE INDEX transom_labels_label ON transom_labels USING btree (label);
CREATE INDEX transom_messages_openers ON transom_messages USING btree (session_key, seq) WHERE (kind = 1);
CREATE INDEX transom_messages_pins ON transom_messages USING btree (session_key, seq) WHERE pinned;
CREATE INDEX transom_receipts_age ON transom_receipts USING btree (created_at);
CREATE INDEX transom_sessions_expiry ON transom_sessions USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX transom_sessions_recent ON transom_sessions USING btree (tenant, updated_at, key) WHERE (tenant IS NOT NULL);
CREATE INDEX transom_sessions_unsummarised ON transom_sessions USING btree (updated_at) WHERE (summary_seen < version);
CREATE INDEX transom_words_inverted ON transom_words USING gin (words) WITH (gin_pending_list_limit='512');
CREATE INDEX transom_words_recent ON transom_words USING btree (tenant, created_at, session_key, first_seq) WHERE (tenant IS NOT NULL);
