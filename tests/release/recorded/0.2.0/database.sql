CREATE TABLE transom_branch_messages (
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
  facts_version smallint DEFAULT '1'::smallint NOT NULL,
  metadata bytea,
  body bytea NOT NULL,
  cleared_body bytea,
  external_id text,
  original bytea,
  dated_at timestamp with time zone,
  branch bigint NOT NULL,
  effect smallint DEFAULT '0'::smallint NOT NULL,
  ties bigint[],
  made_with bigint,
  reported bytea,
  replaced_in bigint
);
INSERT INTO transom_branch_messages VALUES
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '3', '2027-01-02 11:11:45.230002+00', '7', '0', '1227487827', '36', '1', '0', 'false', NULL, '2', NULL, '{"role": "user", "content": "Oats?"}', NULL, '3', NULL, NULL, '2', '0', NULL, NULL, NULL, NULL);

CREATE TABLE transom_branches (
  session_key uuid NOT NULL,
  number bigint NOT NULL,
  after_seq bigint,
  message_count bigint NOT NULL,
  created_at timestamp with time zone NOT NULL
);
INSERT INTO transom_branches VALUES
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '2', '2', '1', '2027-01-02 11:11:45.234862+00');

CREATE TABLE transom_evicted (
  session_key uuid NOT NULL,
  seq bigint NOT NULL,
  kind smallint NOT NULL,
  external_id text,
  fingerprint bytea NOT NULL
);
INSERT INTO transom_evicted VALUES
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '1', '1', NULL, '\xe2ce013e0dea350726caba0ef4092e56'),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '2', '2', NULL, '\xdf3d3a4bd6f5fbbbe43db87d3ae656d7'),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '3', '1', NULL, '\xbdfc83c6d8f01219e843471e3aa40609'),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '1', '1', NULL, '\xe2ce013e0dea350726caba0ef4092e56'),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '2', '2', NULL, '\xdf3d3a4bd6f5fbbbe43db87d3ae656d7'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '2', '1', NULL, '\xe2ce013e0dea350726caba0ef4092e56'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '3', '2', NULL, '\xdf3d3a4bd6f5fbbbe43db87d3ae656d7'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '4', '1', NULL, '\xbdfc83c6d8f01219e843471e3aa40609'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '5', '2', NULL, '\xf18682811fb653bc76312c53284eb6ca'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '6', '1', NULL, '\xcdebf0550573872babada6ba0411e5f4'),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '7', '2', NULL, '\xea569c6bf61f9d102115a6b09dc78230');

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
  revoked_at timestamp with time zone,
  expires_at timestamp with time zone
);
INSERT INTO transom_keys VALUES
('04c81645-f8d0-3443-cbb6-4fc7059040cc', 'transom_5faca5a9ba14', 'default', 'false', '', '2027-01-02 11:11:41.163021+00', '2027-01-02 11:11:42.978999+00', NULL),
('2f29060b-497b-a118-1ee9-264b67f44303', 'transom_0c8df664620b', 'default', 'false', '', '2027-01-02 11:11:41.640398+00', NULL, '2027-02-01 11:11:41.368645+00'),
('970965a2-04a9-a864-76da-96bde4cfe655', 'transom_f8ba0016b51f', 'importer', 'false', '', '2027-01-02 11:11:42.533174+00', NULL, NULL),
('bf2417b3-7df8-416f-1fed-32be5d93a9f2', 'transom_d64d5aa74512', 'default', 'false', 'backend', '2027-01-02 11:11:40.237793+00', NULL, NULL),
('c7668908-d1f2-85d5-fc37-96e76e057feb', 'transom_f3866295f8cb', 'default', 'true', '', '2027-01-02 11:11:40.703208+00', NULL, NULL),
('d909d9c1-0701-c859-bba9-b57b21b4ace1', 'transom_ddb3296f616e', 'acme', 'false', '', '2027-01-02 11:11:42.09423+00', NULL, NULL);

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
('f965cb97-223e-2970-89b8-c36f5a433335', 'c8e3dded-00cf-25a8-339f-081ea7170c7d'),
('fbab4e72-2d41-221d-c583-5a258a962d19', '6ac9faf5-f790-58d3-e750-8058b7e733f2');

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
  body bytea NOT NULL,
  facts_version smallint DEFAULT '1'::smallint NOT NULL,
  cleared_body bytea,
  external_id text,
  original bytea,
  dated_at timestamp with time zone,
  effect smallint DEFAULT '0'::smallint NOT NULL,
  ties bigint[],
  made_with bigint,
  reported bytea,
  replaced_in bigint
);
INSERT INTO transom_messages VALUES
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '1', '2027-01-02 11:11:45.062316+00', '11', '0', '1727904553', '77', '0', '64', 'true', NULL, NULL, '{"role":"system","content":[{"type":"text","text":"Check the stock first."}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '2', '2027-01-02 11:11:45.062316+00', '16', '0', '1727904553', '68', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": "Are the whisk and the sieve in stock?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '3', '2027-01-02 11:11:45.062316+00', '114', '16', '1727904553', '278', '3', '2128', 'false', '{5543576555639624343,-2927866590237928253}', NULL, '{"role": "assistant", "content": [{"type": "thinking", "thinking": "Look up both.", "signature": "c2lnbmVk"}, {"type": "tool_use", "id": "toolu_1", "name": "stock", "input": {"item": "whisk"}}, {"type": "tool_use", "id": "toolu_2", "name": "stock", "input": {"item": "sieve"}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '4', '2027-01-02 11:11:45.062316+00', '49', '0', '1727904553', '186', '4', '64', 'false', '{5543576555639624343,-2927866590237928253}', NULL, '{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "7 left"}, {"type": "tool_result", "tool_use_id": "toolu_2", "content": "?", "is_error": true}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '5', '2027-01-02 11:11:45.062316+00', '19', '0', '1727904553', '106', '2', '64', 'false', NULL, NULL, '{"role": "assistant", "content": [{"type": "text", "text": "The whisk is. I could not check the sieve."}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '6', '2027-01-02 11:11:45.062316+00', '11', '0', '1727904553', '115', '1', '320', 'false', NULL, NULL, '{"role": "user", "content": [{"type": "text", "text": "One whisk, then.", "cache_control": {"type": "ephemeral"}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '1', '2027-01-02 11:11:45.195469+00', '8', '0', '1227487827', '46', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Use the context."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '2', '2027-01-02 11:11:45.195469+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '3', '2027-01-02 11:11:45.195469+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '4', '2027-01-02 11:11:45.195469+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '5', '2027-01-02 11:11:45.195469+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('0bceadba-579c-db0e-6466-84ea52c36cc1', '1', '2027-01-02 11:11:45.069881+00', '10', '0', '1727904553', '54', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": [{"text": "Look it up."}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('0bceadba-579c-db0e-6466-84ea52c36cc1', '2', '2027-01-02 11:11:45.069881+00', '94', '0', '1727904553', '170', '3', '2112', 'false', '{4681665781835383343,-8902839231844102283}', NULL, '{"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "look", "input": {"z": 1}}}, {"toolUse": {"toolUseId": "b", "name": "look", "input": {"z": 1}}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('0bceadba-579c-db0e-6466-84ea52c36cc1', '3', '2027-01-02 11:11:45.069881+00', '48', '0', '1727904553', '165', '4', '64', 'false', '{4681665781835383343,-8902839231844102283}', NULL, '{"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "found"}]}}, {"toolResult": {"toolUseId": "b", "content": [{"text": "found"}]}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('106a1c31-aea9-4821-b872-3bf0f1f5bf98', '1', '2027-01-02 11:11:45.094065+00', '8', '0', '1227487827', '44', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Acme''s kettle"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa', '1', '2027-01-02 11:11:45.299153+00', '8', '0', '1217370593', '41', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": "Breakfast?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa', '2', '2027-01-02 11:11:45.30134+00', '30', '18', '1217370593', '143', '2', '80', 'false', NULL, NULL, '{"role": "assistant", "content": [{"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}, {"type": "text", "text": "Porridge."}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, '-3706922370171846600', NULL, NULL),
('2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa', '3', '2027-01-02 11:11:45.308816+00', '8', '0', '1217370593', '37', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": "Lunch?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '1', '2027-01-02 11:11:45.07593+00', '7', '0', '1227487827', '50', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "\\u0141\\u00f3d\\u017a"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '2', '2027-01-02 11:11:45.07593+00', '13', '0', '1227487827', '103', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "\\u0627\\u0644\\u0645\\u064e\\u062f\\u0652\\u0631\\u064e\\u0633\\u064e\\u0629\\u0650"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '3', '2027-01-02 11:11:45.07593+00', '11', '0', '1227487827', '73', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "\\u05e9\\u05b8\\u05c1\\u05dc\\u05d5\\u05b9\\u05dd"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '4', '2027-01-02 11:11:45.07593+00', '11', '0', '1227487827', '67', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Troms\\u00f8 \\u0662\\u0660\\u0662\\u0664"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '5', '2027-01-02 11:11:45.080013+00', '9', '0', '1227487827', '57', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Again: \\u0141\\u00f3d\\u017a"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '6', '2027-01-02 11:11:45.081719+00', '15', '0', '1227487827', '110', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Again: \\u0627\\u0644\\u0645\\u064e\\u062f\\u0652\\u0631\\u064e\\u0633\\u064e\\u0629\\u0650"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '7', '2027-01-02 11:11:45.08346+00', '13', '0', '1227487827', '80', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Again: \\u05e9\\u05b8\\u05c1\\u05dc\\u05d5\\u05b9\\u05dd"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '8', '2027-01-02 11:11:45.085132+00', '12', '0', '1227487827', '74', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Again: Troms\\u00f8 \\u0662\\u0660\\u0662\\u0664"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '1', '2027-01-02 11:11:45.014541+00', '12', '0', '1227487827', '66', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"You help a kitchen shop''s customers."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '2', '2027-01-02 11:11:45.029664+00', '9', '0', '1227487827', '68', '1', '0', 'true', NULL, '{"via": "web"}', '{"role": "user", "content": "My kettle came cracked."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '3', '2027-01-02 11:11:45.029664+00', '18', '0', '1227487827', '157', '3', '2112', 'false', '{1533963672983828407}', NULL, '{"role": "assistant", "content": null, "tool_calls": [{"id": "call_1", "type": "function", "function": {"name": "look_up", "arguments": "{\\"order\\": 12}"}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '4', '2027-01-02 11:11:45.029664+00', '26', '0', '1227487827', '121', '4', '64', 'false', '{1533963672983828407}', NULL, '{"role": "tool", "tool_call_id": "call_1", "content": "{\\"order\\": 12, \\"item\\": \\"kettle\\", \\"status\\": \\"delivered\\"}"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '5', '2027-01-02 11:11:45.029664+00', '40', '0', '0', '73', '2', '64', 'false', NULL, NULL, '{"role": "assistant", "content": "I can send another, or give a refund."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '6', '2027-01-02 11:11:45.029664+00', '259', '0', '1227487827', '196', '1', '576', 'false', NULL, NULL, '{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '7', '2027-01-02 11:11:45.029664+00', '9', '0', '1227487827', '87', '2', '4128', 'false', NULL, NULL, '{"role": "assistant", "content": "I see the crack.", "refusal": null, "tool_calls": []}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '8', '2027-01-02 11:11:45.029664+00', '12', '0', '1227487827', '84', '4', '64', 'false', '{-8570037914303624174}', NULL, '{"role": "tool", "tool_call_id": "call_lost", "content": "This result has no call."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '9', '2027-01-02 11:11:45.029664+00', '19', '0', '1227487827', '122', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Send it to Caf\\u00e9 M\\u00fcller, Hauptstra\\u00dfe 5. \\u4e0d\\u8981\\u9000\\u6b3e \\ud83d\\ude42"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '10', '2027-01-02 11:11:45.029664+00', '13', '0', '1227487827', '153', '3', '2112', 'false', '{1033066911087167915}', NULL, '{"role": "assistant", "content": null, "tool_calls": [{"id": "call_unanswered", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '11', '2027-01-02 11:11:45.032515+00', '11', '0', '1227487827', '79', '1', '4096', 'false', NULL, NULL, '{"content":"Thanks\\u0000, it\\u2019s here.", "z": 1.50, "a": 1e2, "role":"user"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6bfd9311-7c0f-8796-0708-760612be7472', '0', '2027-01-02 11:11:45.149198+00', '8', '0', '1227487827', '42', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"I came last."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6bfd9311-7c0f-8796-0708-760612be7472', '1', '2027-01-02 11:11:45.116139+00', '9', '0', '1227487827', '60', '1', '0', 'true', NULL, '{"stars":5}', '{"role": "user", "content": "Teach me porridge."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, '2'),
('6bfd9311-7c0f-8796-0708-760612be7472', '2', '2027-01-02 11:11:45.116139+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6bfd9311-7c0f-8796-0708-760612be7472', '4', '2027-01-02 11:11:45.116139+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6bfd9311-7c0f-8796-0708-760612be7472', '5', '2027-01-02 11:11:45.116139+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6bfd9311-7c0f-8796-0708-760612be7472', '7', '2027-01-02 11:11:45.13824+00', '8', '0', '1227487827', '42', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Is it done?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '1', '2027-01-02 11:11:45.559241+00', '7', '0', '1227487827', '39', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Be brief."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '2', '2027-01-02 11:11:45.559241+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '3', '2027-01-02 11:11:45.559241+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '4', '2027-01-02 11:11:45.559241+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '5', '2027-01-02 11:11:45.559241+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('7c1eb4bf-cee6-6460-66b2-cee228b82386', '1', '2027-01-02 11:11:45.07299+00', '8', '0', '1234133393', '70', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": [{"type": "text", "text": "Look it up."}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('7c1eb4bf-cee6-6460-66b2-cee228b82386', '2', '2027-01-02 11:11:45.07299+00', '36', '0', '1234133393', '196', '3', '2112', 'false', '{4681665781835383343,-8902839231844102283}', NULL, '{"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "a", "toolName": "look", "input": {"z": 1}}, {"type": "tool-call", "toolCallId": "b", "toolName": "look", "input": {"z": 1}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('7c1eb4bf-cee6-6460-66b2-cee228b82386', '3', '2027-01-02 11:11:45.07299+00', '20', '0', '1234133393', '249', '4', '64', 'false', '{4681665781835383343,-8902839231844102283}', NULL, '{"role": "tool", "content": [{"type": "tool-result", "toolCallId": "a", "toolName": "look", "output": {"type": "text", "value": "found"}}, {"type": "tool-result", "toolCallId": "b", "toolName": "look", "output": {"type": "text", "value": "found"}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '4', '2027-01-02 11:11:45.249932+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '5', '2027-01-02 11:11:45.249932+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 3?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '6', '2027-01-02 11:11:45.249932+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 3 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '1', '2027-01-02 11:11:45.25663+00', '9', '0', '1227487827', '49', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "A jar of marmalade"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '2', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '3', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '4', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '5', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '6', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 3?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '7', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 3 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '8', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 4?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '9', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 4 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '10', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 5?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '11', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 5 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '12', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 6?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '13', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 6 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '14', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 7?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '15', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 7 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '16', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 8?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '17', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 8 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '18', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 9?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '19', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 9 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '20', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 10?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '21', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 10 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '22', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 11?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '23', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 11 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '24', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 12?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '25', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 12 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '26', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 13?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '27', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 13 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '28', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 14?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '29', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 14 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '30', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 15?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '31', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 15 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '32', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 16?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '33', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 16 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '34', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 17?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '35', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 17 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '36', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 18?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '37', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 18 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '38', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 19?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '39', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 19 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '40', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 20?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '41', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 20 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '42', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 21?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '43', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 21 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '44', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 22?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '45', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 22 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '46', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 23?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '47', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 23 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '48', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 24?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '49', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 24 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '50', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 25?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '51', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 25 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '52', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 26?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '53', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 26 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '54', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 27?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '55', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 27 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '56', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 28?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '57', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 28 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '58', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 29?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '59', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 29 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '60', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 30?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '61', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 30 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '62', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 31?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '63', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 31 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '64', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 32?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '65', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 32 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '66', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 33?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '67', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 33 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '68', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 34?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '69', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 34 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '70', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 35?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '71', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 35 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '72', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 36?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '73', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 36 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '74', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 37?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '75', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 37 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '76', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 38?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '77', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 38 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '78', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 39?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '79', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 39 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '80', '2027-01-02 11:11:45.25663+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 40?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '81', '2027-01-02 11:11:45.25663+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 40 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '1', '2027-01-02 11:11:45.230002+00', '5', '0', '1227487827', '33', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Hi"}', '2', NULL, '1', '{"parts": ["Hi"]}', '2024-05-06 07:08:09+00', '0', NULL, NULL, NULL, NULL),
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '2', '2027-01-02 11:11:45.230002+00', '5', '0', '1227487827', '41', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Hello"}', '2', NULL, '2', NULL, NULL, '0', NULL, NULL, NULL, NULL),
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '4', '2027-01-02 11:11:45.234862+00', '7', '0', '1227487827', '35', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Rye?"}', '2', NULL, '4', NULL, NULL, '0', NULL, NULL, NULL, NULL),
('8807eda4-e21e-0804-8f0f-bc97801d641d', '1', '2027-01-02 11:11:45.066445+00', '8', '0', '-1678811495', '52', '1', '64', 'false', NULL, NULL, '{"role": "user", "parts": [{"text": "Look it up."}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('8807eda4-e21e-0804-8f0f-bc97801d641d', '2', '2027-01-02 11:11:45.066445+00', '96', '74', '-1678811495', '514', '3', '2128', 'false', '{5689713276429419055,5689713276196573045}', NULL, '{"role": "model", "parts": [{"functionCall": {"id": "a", "name": "look", "args": {}}, "thoughtSignature": "c2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVk"}, {"functionCall": {"id": "b", "name": "look", "args": {}}, "thoughtSignature": "c2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVkc2lnbmVk"}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('8807eda4-e21e-0804-8f0f-bc97801d641d', '3', '2027-01-02 11:11:45.066445+00', '24', '0', '-1678811495', '195', '4', '64', 'false', '{5689713276429419055,5689713276196573045}', NULL, '{"role": "user", "parts": [{"functionResponse": {"id": "a", "name": "look", "response": {"output": "found"}}}, {"functionResponse": {"id": "b", "name": "look", "response": {"output": "found"}}}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '1', '2027-01-02 11:11:45.035473+00', '9', '0', '1912157137', '58', '0', '4097', 'true', NULL, NULL, '{"role": "developer", "content": "Quote prices in euros."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '2', '2027-01-02 11:11:45.035473+00', '11', '0', '1912157137', '57', '1', '1', 'false', NULL, NULL, '{"role": "user", "content": "What does the teapot cost?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '3', '2027-01-02 11:11:45.035473+00', '4', '4', '1912157137', '86', '5', '83', 'false', NULL, NULL, '{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAAsealed"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '4', '2027-01-02 11:11:45.035473+00', '11', '0', '1912157137', '92', '3', '2115', 'false', '{4895413496900842574}', NULL, '{"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "price", "arguments": "{}"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '5', '2027-01-02 11:11:45.035473+00', '9', '0', '1912157137', '71', '4', '69', 'false', '{4895413496900842574}', NULL, '{"type": "function_call_output", "call_id": "c1", "output": "24 euros"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '6', '2027-01-02 11:11:45.035473+00', '11', '0', '1912157137', '174', '2', '3', 'false', NULL, NULL, '{"type": "message", "id": "msg_reply", "role": "assistant", "status": "completed", "content": [{"type": "output_text", "text": "The teapot is \\u20ac24.", "annotations": []}]}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '7', '2027-01-02 11:11:45.035473+00', '9', '0', '1912157137', '154', '1', '1', 'false', NULL, NULL, '{"role": "user", "content": "\\u0421\\u043a\\u043e\\u043b\\u044c\\u043a\\u043e \\u0441\\u0442\\u043e\\u0438\\u0442 \\u0434\\u043e\\u0441\\u0442\\u0430\\u0432\\u043a\\u0430?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('9e079374-10ed-f8cc-2185-63faab27268d', '1', '2027-01-02 11:11:45.094065+00', '8', '0', '1227487827', '44', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Acme''s kettle"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('a141dc40-19a9-f16e-928b-000766598e9d', '1', '2027-01-02 11:11:45.195469+00', '8', '0', '1227487827', '46', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Use the context."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('a141dc40-19a9-f16e-928b-000766598e9d', '2', '2027-01-02 11:11:45.195469+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('a141dc40-19a9-f16e-928b-000766598e9d', '3', '2027-01-02 11:11:45.195469+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '3', '2027-01-02 11:11:46.223641+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '4', '2027-01-02 11:11:46.223641+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', '1', '2027-01-02 11:11:45.21879+00', '5', '0', '1912157137', '36', '1', '1', 'false', NULL, NULL, '{"role": "user", "content": "Hello"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', '2', '2027-01-02 11:11:45.21879+00', '6', '0', '1912157137', '105', '2', '3', 'false', NULL, NULL, '{"type": "message", "id": "msg_reply", "role": "assistant", "status": "completed", "content": "Welcome."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '1', '2027-01-02 11:11:45.156898+00', '7', '0', '1227487827', '39', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Be brief."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '8', '2027-01-02 11:11:45.165503+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 4?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '9', '2027-01-02 11:11:45.165503+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 4 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '10', '2027-01-02 11:11:45.167719+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 5?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '11', '2027-01-02 11:11:45.167719+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 5 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '12', '2027-01-02 11:11:45.17692+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 6?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '13', '2027-01-02 11:11:45.17692+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 6 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '14', '2027-01-02 11:11:45.18174+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 7?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '15', '2027-01-02 11:11:45.18174+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 7 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f1287b54-1731-3567-c634-d6c3b469b0e1', '1', '2027-01-02 11:11:46.498951+00', '7', '0', '1227487827', '48', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "An expired kettle"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '1', '2027-01-02 11:11:45.273138+00', '9', '0', '1727904553', '39', '0', '64', 'true', NULL, NULL, '{"role":"system","content":"Be brief."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '2', '2027-01-02 11:11:45.280863+00', '272', '0', '1727904553', '831', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": "Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. Tell me about oats. "}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '3', '2027-01-02 11:11:45.284611+00', '6', '0', '1727904553', '41', '2', '64', 'false', NULL, NULL, '{"role": "assistant", "content": "Hello"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, '{"input_tokens":220,"cached_tokens":20,"output_tokens":5,"cost_usd":0.000681}', NULL),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '4', '2027-01-02 11:11:45.290034+00', '10', '0', '1727904553', '45', '1', '64', 'false', NULL, NULL, '{"role": "user", "content": "And about rye."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '5', '2027-01-02 11:11:45.293398+00', '6', '0', '1727904553', '41', '2', '64', 'false', NULL, NULL, '{"role": "assistant", "content": "Hello"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, '{"input_tokens":220,"cached_tokens":20,"output_tokens":5,"cost_usd":0.000681}', NULL),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '1', '2027-01-02 11:11:45.56793+00', '7', '0', '1227487827', '39', '0', '0', 'true', NULL, NULL, '{"role":"system","content":"Be brief."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '2', '2027-01-02 11:11:45.56793+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '3', '2027-01-02 11:11:45.56793+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '4', '2027-01-02 11:11:45.56793+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '5', '2027-01-02 11:11:45.56793+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('f965cb97-223e-2970-89b8-c36f5a433335', '2', '2027-01-02 11:11:45.221448+00', '8', '0', '1912157137', '43', '1', '1', 'false', NULL, NULL, '{"role": "user", "content": "Do you ship?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '1', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 1?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '2', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 1 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '3', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 2?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '4', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 2 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '5', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 3?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '6', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 3 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '7', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 4?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '8', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 4 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '9', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 5?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '10', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 5 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '11', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 6?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '12', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 6 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '13', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 7?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '14', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 7 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '15', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 8?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '16', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 8 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '17', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '46', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 9?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '18', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '55', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 9 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '19', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 10?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '20', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 10 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '21', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 11?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '22', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 11 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '23', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 12?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '24', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 12 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '25', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 13?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '26', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 13 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '27', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 14?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '28', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 14 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '29', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 15?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '30', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 15 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '31', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 16?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '32', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 16 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '33', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 17?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '34', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 17 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '35', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 18?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '36', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 18 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '37', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 19?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '38', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 19 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '39', '2027-01-02 11:11:45.314992+00', '10', '0', '1227487827', '47', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "What is step 20?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '40', '2027-01-02 11:11:45.314992+00', '11', '0', '1227487827', '56', '2', '0', 'false', NULL, NULL, '{"role": "assistant", "content": "Stir for 20 minutes."}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '41', '2027-01-02 11:11:45.314992+00', '8', '0', '1227487827', '43', '1', '0', 'false', NULL, NULL, '{"role": "user", "content": "Is that all?"}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', '42', '2027-01-02 11:11:45.554812+00', '9', '0', '1227487827', '68', '2', '4096', 'false', NULL, NULL, '{"role":"assistant","content":"They began a recipe.","refusal":null}', '2', NULL, NULL, NULL, NULL, '0', NULL, NULL, '{"input_tokens":263,"cached_tokens":0,"output_tokens":5,"cost_usd":0.0007075}', NULL);

CREATE TABLE transom_owner_sections (
  owner_key uuid NOT NULL,
  name text NOT NULL,
  body bytea NOT NULL
);
INSERT INTO transom_owner_sections VALUES
('026ee4eb-61e0-f832-d983-546e04ca1b77', 'diet', '{"content":"No nuts."}');

CREATE TABLE transom_proxied (
  session_key uuid NOT NULL,
  history_hash bytea,
  last_seq bigint,
  limits bytea
);
INSERT INTO transom_proxied VALUES
('fbab4e72-2d41-221d-c583-5a258a962d19', '\xdbf3222050cd8b31dc9a4948a775b8a4', '42', '{"model gpt-4o":{"budget":323}}');

CREATE TABLE transom_receipts (
  scope uuid NOT NULL,
  key uuid NOT NULL,
  request uuid NOT NULL,
  epoch bigint NOT NULL,
  version bigint NOT NULL,
  last_seq bigint NOT NULL,
  details bytea NOT NULL,
  created_at timestamp with time zone NOT NULL,
  revision integer DEFAULT 0 NOT NULL
);
INSERT INTO transom_receipts VALUES
('026ee4eb-61e0-f832-d983-546e04ca1b77', '560f269f-32b5-dd90-11a0-2908a8aee958', '839356f8-3f11-384b-1cc6-847a76936931', '0', '0', '0', 'null', '2027-01-02 11:11:45.264289+00', '0'),
('04455824-e10b-619e-c564-ed4891d5b4f9', '3368c71e-054e-fa0c-b3dc-98c4c5abf97f', '26a00d77-e924-9629-d2e5-005285adb132', '0', '0', '0', '{"entities":2,"relationships":2,"documents":1}', '2027-01-02 11:11:45.192385+00', '0'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '1c06260d-821c-5381-defa-38412b686111', 'f5f2a3e8-5039-6f44-9300-dbf02e3a905d', '192800479538891', '2', '5', 'null', '2027-01-02 11:11:45.198059+00', '1864811518'),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '986fd123-ebae-165a-1337-5b933319fd6a', '5f5c2b94-a5bf-3bc8-65b4-5dca44f6f319', '6044677416869', '1', '3', '[{"id":"fork","model":"gpt-4o","format":"openai_chat","policy":{"max_tokens":2000},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":3,"token_count":29,"version":1,"created_at":"2027-01-02T11:11:45.208882Z","updated_at":"2027-01-02T11:11:45.208882Z","expires_at":null,"last_message_at":"2027-01-02T11:11:45.195469Z","forked_from":"sections","owner":null},false]', '2027-01-02 11:11:45.208882+00', '1895437000'),
('136f1d2f-2866-63ba-dfae-c1d68b6d71fc', '7099d133-4a02-78ec-1f7a-68e866a15781', '2f2aba67-f148-13fc-f0e3-b2b95e6062dc', '114059288343605', '1', '0', '[{"id":"ses_aa19dcce2ae0b34b4ab57782","model":"gpt-4o","format":"openai_chat","policy":{},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":0,"token_count":0,"version":1,"created_at":"2027-01-02T11:11:45.101688Z","updated_at":"2027-01-02T11:11:45.101688Z","expires_at":null,"last_message_at":null,"forked_from":null,"owner":null},false]', '2027-01-02 11:11:45.101688+00', '117267297'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '451e2355-5d98-cce3-c7d0-7e7559d6d6f8', 'cf94e75d-8f85-2d08-9f91-e15f822a48ff', '192159498134994', '3', '11', '["gpt-4o","openai_chat",0,false,[],null]', '2027-01-02 11:11:45.032515+00', '1387473790'),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', 'f941048e-13ec-8142-ac2c-b5285ca83dc7', '1ed46052-2b6f-51bf-5aa7-27e14e365949', '192159498134994', '2', '10', '["gpt-4o","openai_chat",0,false,[],null]', '2027-01-02 11:11:45.029664+00', '1189614845'),
('6484a256-ec7a-da18-4385-9dd5b5df6b0f', '92cd4e5b-d08e-2c6e-d083-ff90061e1ae4', 'c18a4c49-d91e-9e8a-5882-bcf06059daa6', '0', '0', '0', '1', '2027-01-02 11:11:46.492637+00', '0'),
('6bfd9311-7c0f-8796-0708-760612be7472', '12ce2890-213d-dc74-7155-e317713ee0e3', 'e3e14302-183c-4f03-db18-4e2ca200fdd1', '10766054689797', '3', '6', '[{"id":"msg_09caaadd8c05000000000003","message":null,"tokens":11,"pinned":false,"metadata":{},"created_at":"2027-01-02T11:11:45.116139Z","external_id":null},"gpt-4o","openai_chat"]', '2027-01-02 11:11:45.127153+00', '1033785798'),
('6bfd9311-7c0f-8796-0708-760612be7472', '25d07ed6-2ea3-0832-a07e-54e89535a4fb', 'da3ec99f-43c2-9440-a441-674051033386', '10766054689797', '6', '7', '[]', '2027-01-02 11:11:45.149198+00', '877656097'),
('6bfd9311-7c0f-8796-0708-760612be7472', '531c32b1-3d35-3bbb-c9c7-557543af1998', 'a71fbb4d-9804-b77f-9a80-ff04563ad13f', '10766054689797', '7', '7', '[{"id":"edited","model":"gpt-4o","format":"openai_chat","policy":{"max_tokens":2000},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":6,"token_count":56,"version":7,"created_at":"2027-01-02T11:11:45.116139Z","updated_at":"2027-01-02T11:11:45.153001Z","expires_at":null,"last_message_at":"2027-01-02T11:11:45.138240Z","forked_from":null,"owner":null},false]', '2027-01-02 11:11:45.153001+00', '1747197204'),
('6bfd9311-7c0f-8796-0708-760612be7472', '693675bc-5a92-1b0a-d8c1-e8a5afc08170', 'ef844657-76dd-7c9d-ea77-a976d06c580b', '10766054689797', '2', '6', '[{"id":"msg_09caaadd8c05000000000001","message":null,"tokens":9,"pinned":false,"metadata":{},"created_at":"2027-01-02T11:11:45.116139Z","external_id":null},"gpt-4o","openai_chat"]', '2027-01-02 11:11:45.118664+00', '1080170478'),
('6bfd9311-7c0f-8796-0708-760612be7472', 'cf9c826a-c60d-850f-bfab-6f904e4a35b9', 'ad247c37-91c2-8596-5684-027d9f337ee2', '10766054689797', '4', '6', '[{"id":"msg_09caaadd8c05000000000001","message":null,"tokens":9,"pinned":true,"metadata":{},"created_at":"2027-01-02T11:11:45.116139Z","external_id":null},"gpt-4o","openai_chat"]', '2027-01-02 11:11:45.131358+00', '654191893'),
('6bfd9311-7c0f-8796-0708-760612be7472', 'fe8cf65d-c8f2-87f4-0a94-f42cbeaa7829', 'e14962e2-9ece-c485-24e7-63b1091edd29', '10766054689797', '5', '7', '["gpt-4o","openai_chat",0,false,[],null]', '2027-01-02 11:11:45.13824+00', '64196081'),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '820fa495-9362-d1cb-36e8-1fad8a12de33', 'e0daa43b-45b6-48cb-91df-d8c89eda8054', '59060921195074', '2', '5', '"msg_35b7313a5a42000000000003"', '2027-01-02 11:11:45.562098+00', '1045898186'),
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '3e7eb6de-11a6-1649-dce2-77ab4a291093', '0e5775ad-86fc-9b2b-be81-0f232c4d42fe', '194713169359187', '2', '4', '["gpt-4o","openai_chat",2,false,[],null]', '2027-01-02 11:11:45.234862+00', '796735185'),
('9e079374-10ed-f8cc-2185-63faab27268d', '413baa3e-0c72-17cc-d8b9-d06f02098cad', '38f027ed-31f6-8b98-6693-0943a1eb92fd', '111251527561755', '1', '1', '[{"id":"ses_e581469f7477500d330ee99d","model":"gpt-4o","format":"openai_chat","policy":{},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":1,"token_count":8,"version":1,"created_at":"2027-01-02T11:11:45.106623Z","updated_at":"2027-01-02T11:11:45.106623Z","expires_at":null,"last_message_at":"2027-01-02T11:11:45.094065Z","forked_from":"chat","owner":null},false]', '2027-01-02 11:11:45.106623+00', '934543427'),
('9e079374-10ed-f8cc-2185-63faab27268d', 'edc4aa54-555a-1a61-b51d-12e7922c08ae', 'afb2d1f9-edcd-1a28-5333-129f1197f37a', '92175847647285', '1', '1', '[{"id":"chat","model":"gpt-4o","format":"openai_chat","policy":{},"max_stored_messages":null,"ttl_seconds":null,"metadata":{},"message_count":1,"token_count":8,"version":1,"created_at":"2027-01-02T11:11:45.094065Z","updated_at":"2027-01-02T11:11:45.094065Z","expires_at":null,"last_message_at":"2027-01-02T11:11:45.094065Z","forked_from":null,"owner":null},false]', '2027-01-02 11:11:45.094065+00', '2113419276'),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', '35e657f0-6ef5-c041-4897-04e4e1b8fe6e', 'aab4686b-e1ba-ae65-2d2a-90d6428b1364', '185051456802944', '2', '2', '["gpt-4o","openai_responses",0,false,[],null]', '2027-01-02 11:11:45.21879+00', '1591920252'),
('f965cb97-223e-2970-89b8-c36f5a433335', 'bfd8b0bf-679d-4a0a-40ae-b8bb8d483280', 'bfd8b0bf-679d-4a0a-40ae-b8bb8d483280', '192083832455515', '2', '1', '0', '2027-01-02 11:11:45.224247+00', '1280027318');

CREATE TABLE transom_recording_parts (
  session_key uuid NOT NULL,
  hash bigint NOT NULL,
  used_at timestamp with time zone NOT NULL,
  version bigint NOT NULL,
  first_source bigint,
  last_source bigint,
  erased_by bigint,
  body bytea
);
INSERT INTO transom_recording_parts VALUES
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '-9008822757056877848', '2027-01-02 11:11:45.280863+00', '2', NULL, NULL, NULL, '{"role":"system","content":"Be brief."}'),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '-8367106584129521631', '2027-01-02 11:11:45.280863+00', '2', NULL, NULL, NULL, 'null'),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '-4808243100207089939', '2027-01-02 11:11:45.280863+00', '2', NULL, NULL, NULL, '{"role":"system","content":"Use metric units."}'),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '-3245803384651864434', '2027-01-02 11:11:45.290034+00', '4', NULL, NULL, NULL, '\x93020304'),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '3418661166936468664', '2027-01-02 11:11:45.280863+00', '2', NULL, NULL, NULL, '\x9102'),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '5200462136787035043', '2027-01-02 11:11:45.280863+00', '2', NULL, NULL, NULL, '[[],{}]');

CREATE TABLE transom_recordings (
  session_key uuid NOT NULL,
  number bigint NOT NULL,
  created_at timestamp with time zone NOT NULL,
  version bigint NOT NULL,
  figures bytea NOT NULL,
  contents bytea NOT NULL,
  reply_seqs bigint[] DEFAULT '{}'::bigint[] NOT NULL,
  reported bytea
);
INSERT INTO transom_recordings VALUES
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '30095977', '2027-01-02 11:11:45.280863+00', '2', '{"model":"claude-sonnet-4-5","policy":{"max_tokens":2000,"record":true},"token_count":327,"max_tokens":2000,"exact":false,"dropped":{"messages":0,"tokens":0}}', '\x99a9616e7468726f706963929390d382fa3b6ee92b6ae8c09390d3bd45b060226ef6edc091cf2f718637eeabacb891920102d38be210e47f20b821cf482bc0c29b0f63a3c2c2c0', '{3}', '{"input_tokens":220,"cached_tokens":20,"output_tokens":5,"cost_usd":0.000681}'),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '35356631', '2027-01-02 11:11:45.290034+00', '4', '{"model":"claude-sonnet-4-5","policy":{"max_tokens":2000,"record":true},"token_count":236,"max_tokens":2000,"exact":false,"dropped":{"messages":0,"tokens":0}}', '\x99a9616e7468726f706963929390d382fa3b6ee92b6ae8c09390d3bd45b060226ef6edc091d3d2f49704c710a68e91920104d38be210e47f20b821cf482bc0c29b0f63a3c2c2c0', '{5}', '{"input_tokens":220,"cached_tokens":20,"output_tokens":5,"cost_usd":0.000681}');

CREATE TABLE transom_respelling (
  key uuid NOT NULL,
  created_at timestamp with time zone NOT NULL,
  passes integer NOT NULL,
  begins_at timestamp with time zone NOT NULL,
  written_since timestamp with time zone,
  session_key uuid NOT NULL,
  last_seq bigint NOT NULL
);

CREATE TABLE transom_schema_version (
  version_num character varying(32) NOT NULL
);
INSERT INTO transom_schema_version VALUES
('0015');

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

CREATE TABLE transom_segments (
  session_key uuid NOT NULL,
  id bigint NOT NULL,
  first_seq bigint NOT NULL,
  last_seq bigint NOT NULL,
  version integer NOT NULL,
  size integer NOT NULL,
  is_full boolean NOT NULL,
  data bytea NOT NULL
);
INSERT INTO transom_segments VALUES
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '2732447210733959705', '1', '81', '761476672', '3316', 'false', '\x99c502880100000000000000020000000000000003000000000000000400000000000000050000000000000006000000000000000700000000000000080000000000000009000000000000000a000000000000000b000000000000000c000000000000000d000000000000000e000000000000000f0000000000000010000000000000001100000000000000120000000000000013000000000000001400000000000000150000000000000016000000000000001700000000000000180000000000000019000000000000001a000000000000001b000000000000001c000000000000001d000000000000001e000000000000001f0000000000000020000000000000002100000000000000220000000000000023000000000000002400000000000000250000000000000026000000000000002700000000000000280000000000000029000000000000002a000000000000002b000000000000002c000000000000002d000000000000002e000000000000002f0000000000000030000000000000003100000000000000320000000000000033000000000000003400000000000000350000000000000036000000000000003700000000000000380000000000000039000000000000003a000000000000003b000000000000003c000000000000003d000000000000003e000000000000003f0000000000000040000000000000004100000000000000420000000000000043000000000000004400000000000000450000000000000046000000000000004700000000000000480000000000000049000000000000004a000000000000004b000000000000004c000000000000004d000000000000004e000000000000004f0000000000000050000000000000005100000000000000c451010102010201020102010201020102010201020102010201020102010201020102010201020102010201020102010201020102010201020102010201020102010201020102010201020102010201020102c501441e88b79cd8a9f6975a382b1e36064385aaeab5695361ff3dc5a610f2ea5928a04a4f88868f3e941825032d1d6191210ad5d1b36a04f69db2ba9d16f152e6feeacb02828337814252a44e2718ad2f97052cff8aa6c8482bbd43b32f3d26e79eafb361b14a43802217dc2d14d1fab8f58a53c48ca59fdf49323c88293e7170fc20cc5ab74914174098a31612d2420723c0d28986a027609f78bdc5233b7d553742e293401b18328bfa8ddfe580f69d3ee87d0d7bf793fa82501241de6c2ac255cd9da846184fa5e975f2e4e383a10a5c6702367df4c46de0df6d7ad86f927d83871ce54c1df71a3f3f73a9e986cd7c577f674ad6c6a81bebc70806735d46b45ed5f8d4ed2a23d3e26d979848b19aeb35f01871d0c5ff8c8948773d755e11233c5a87efeb29744480e2e8a34eb22254e3ba993cdac047335f02f6707f5bdda077cd3f4ca5bbc50144310000002e000000370000002e000000370000002e000000370000002e000000370000002e000000370000002e000000370000002e000000370000002e000000370000002e000000370000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f000000380000002f00000038000000c50144040000000300000004000000030000000400000003000000040000000300000004000000030000000400000003000000040000000300000004000000030000000400000003000000040000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000c50144000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000c4bc1cd00201d916620ad8fbc00ac0d20f0d9827791381e314140dbed51a147ab81d5b74543842b0393f3cfeb943d4803e48cd44534f17d313630e177e64824abf6a37ea936b9b8ed26d12ddec7856e2087a4f26657db7efdc8310feab84ae2bb1842276708a8567078d3bb21d8d63476b937a83069451cfb09de1255da1f8e130a6d422c7a6d3ad86afe16f2bd06ed137d177155ad6459d81d8a4d12adcecb301e3f5776ce4c7ffb7ea86ceacf3381bb6f3135700faad821afab44677fdc4c000000000280000002a0000007b0000007d0000007f00000081000000d2000000d4000000d6000000d800000000010000020100000401000006010000080100000a0100005b0100005d0100005e01000060010000620100006401000066010000680100006a0100006c0100006e0100007001000072010000740100007601000078010000a0010000a2010000a3010000a5010000a7010000a9010000ab010000ad010000af010000b1010000b3010000b5010000b7010000b9010000bb010000c50376110021003100410051006100710081009100a100b100c100d100e100f1000101110121013101410151016101710181019101a101b101c101d101e101f1010102110221023102410251026102710281020902110200000800100018002000280030003800400048005000580060006800700078008000880090009800a000a800b000b800c000c800d000d800e000e800f000f80000010801100118012001280130013801400148015001580160016801700178018001880190019801a001a801b001b801c001c801d001d801e001e801f001f801000208021002180220022802300238024002480250025802600268027002780280024902510269017101a901b10100000800100019002100280030003800400048005000580060006800700078008000880090009800a000a800b000b800c000c800d000d800e000e800f000f80000010801100118012001280130013801400148015001580160016801700178018001880190019801a001a801b001b801c001c801d001d801e001e801f001f8010002080210021802200228023002380240024802500258026002680270027802800259006100c900d100090111010900190029003900490059006900790089009900a900b900c900d900e900f9000901190129013901490159016901790189019901a901b901c901d901e901f90109021902290239024902590269027902f9000101b900c1009901a101590161016900710000000800100018002000280030003800400048005000580060006800700078008000880090009800a000a800b000b800c000c800d000d800e000e800f000f80000010801100118012001280130013801400148015001580160016801700178018001880190019801a001a801b001b801c001c801d001d801e001e801f001f8010002080210021802200228023002380240024802500258026002680270027802800229003100010039024102f901010209001100b901c10149005100390141018900910079018101d901e10119022102590261029900a100d900e100110021003100410051006100710081009100a100b100c100d100e100f1000101110121013101410151016101710181019101a101b101c101d101e101f101010211022102310241025102610271028102190121010100e900f100a900b100290131017902810229023102e901f10169027102c901d10139004100790081008901910149015101');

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
  summary_error text,
  revision integer DEFAULT 0 NOT NULL,
  past_revisions integer[] DEFAULT '{}'::integer[] NOT NULL,
  first_changed bigint[] DEFAULT '{}'::bigint[] NOT NULL,
  last_evicted bigint,
  branch_count integer DEFAULT 0 NOT NULL,
  forked_from text,
  last_message_at timestamp with time zone,
  notes bytea,
  owner text
);
INSERT INTO transom_sessions VALUES
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', 'default', 'anthropic', '255580068990919', '1', 'claude-sonnet-4-5', 'anthropic', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '6', '1', '6', '220', '1', '5', '209', NULL, '2027-01-02 11:11:45.062316+00', '2027-01-02 11:11:45.062316+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '1882703694', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.062316+00', NULL, NULL),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', 'default', 'sections', '192800479538891', '3', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '5', '1', '5', '50', '1', '4', '42', '5', '2027-01-02 11:11:45.195469+00', '2027-01-02 11:11:45.203662+00', NULL, '2', NULL, NULL, NULL, NULL, NULL, '1506096700', '{1864811518,879111984,0}', '{NULL,NULL,NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.195469+00', NULL, NULL),
('0bceadba-579c-db0e-6466-84ea52c36cc1', 'default', 'converse', '115789475895486', '1', 'us.anthropic.claude-sonnet-4-5-20250929-v1:0', 'bedrock_converse', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '3', '1', '3', '152', '0', '3', '152', NULL, '2027-01-02 11:11:45.069881+00', '2027-01-02 11:11:45.069881+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '511792848', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.069881+00', NULL, NULL),
('106a1c31-aea9-4821-b872-3bf0f1f5bf98', 'acme', 'ses_e581469f7477500d330ee99d', '111251527561755', '1', 'gpt-4o', 'openai_chat', '{}', NULL, NULL, '{"customer": "ada"}', '1', '1', '1', '1', '8', '0', '1', '8', NULL, '2027-01-02 11:11:45.106623+00', '2027-01-02 11:11:45.106623+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '934543427', '{0}', '{NULL}', NULL, '0', 'chat', '2027-01-02 11:11:45.094065+00', NULL, NULL),
('136f1d2f-2866-63ba-dfae-c1d68b6d71fc', 'acme', 'ses_aa19dcce2ae0b34b4ab57782', '114059288343605', '1', 'gpt-4o', 'openai_chat', '{}', NULL, NULL, '{}', '1', '0', '1', '0', '0', '0', '0', '0', NULL, '2027-01-02 11:11:45.101688+00', '2027-01-02 11:11:45.101688+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '117267297', '{0}', '{NULL}', NULL, '0', NULL, NULL, NULL, NULL),
('2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa', 'default', 'thinking', '204863656141666', '4', 'claude-opus-5-5', 'anthropic', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '3', '1', '3', '46', '0', '3', '46', NULL, '2027-01-02 11:11:45.295869+00', '2027-01-02 11:11:45.308816+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '428303947', '{965365403,1638495377,1074657307,0}', '{NULL,NULL,NULL,NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.308816+00', '\x95929dce02146927af636c617564652d6f7075732d352d35ce488f99e1ceddf4733503c093003e10d3a9f4a72dbf66b5e890c2c2c0009dce01fb729faf636c617564652d6f7075732d352d35ce488f99e1ceddf4733501c093001810d3cc8e5dbe93f5403890c2c2c0009090c200', NULL),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', 'default', 'spellings', '33750837883938', '5', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '8', '1', '8', '91', '0', '8', '91', NULL, '2027-01-02 11:11:45.07593+00', '2027-01-02 11:11:45.085132+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '735681011', '{1737503790,1813090217,1061086885,857187329,0}', '{NULL,NULL,NULL,NULL,NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.085132+00', NULL, NULL),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', 'default', 'chat', '192159498134994', '3', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, '3600', '{"customer": "ada", "priority": 2, "tags": ["broken", "\\u00e9"]}', '1', '11', '1', '11', '428', '2', '9', '407', NULL, '2027-01-02 11:11:45.014541+00', '2027-01-02 11:11:45.032515+00', '2027-01-02 12:11:45.032515+00', '0', NULL, NULL, NULL, NULL, NULL, '1387473790', '{1189614845,1889025448,0}', '{NULL,NULL,NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.032515+00', NULL, NULL),
('6bfd9311-7c0f-8796-0708-760612be7472', 'default', 'edited', '10766054689797', '7', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{"customer":"bo"}', '0', '7', '0', '6', '56', '2', '4', '39', '7', '2027-01-02 11:11:45.116139+00', '2027-01-02 11:11:45.153001+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '1747197204', '{877656097,64196081,654191893,1033785798,1080170478,412511389,0}', '{NULL,0,0,0,0,0,0}', NULL, '0', NULL, '2027-01-02 11:11:45.13824+00', '\x95919dce01d4f942a66770742d346fce4929fa53ce6542e39207c093330000c090c2c2c0009090c200', NULL),
('6eba4862-3699-5d09-6192-3e3a78956f6e', 'default', 'summarised', '59060921195074', '2', 'gpt-4o', 'openai_chat', '{"max_tokens":400,"max_messages":2}', NULL, NULL, '{}', '1', '5', '1', '5', '49', '1', '4', '42', NULL, '2027-01-02 11:11:45.559241+00', '2027-01-02 11:11:45.562098+00', NULL, '0', '3', NULL, NULL, NULL, NULL, '1045898186', '{1776978132,0}', '{NULL,NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.559241+00', NULL, NULL),
('7c1eb4bf-cee6-6460-66b2-cee228b82386', 'default', 'ai-sdk', '140016767368709', '1', 'gpt-5', 'ai_sdk', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '3', '1', '3', '64', '0', '3', '64', NULL, '2027-01-02 11:11:45.07299+00', '2027-01-02 11:11:45.07299+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '1383776286', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.07299+00', NULL, NULL),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', 'default', 'evicting', '214582325133292', '2', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', '3', NULL, '{}', '1', '6', '1', '3', '32', '0', '6', '63', '6', '2027-01-02 11:11:45.246593+00', '2027-01-02 11:11:45.249932+00', NULL, '0', NULL, '1', NULL, NULL, NULL, '921820660', '{781161420,0}', '{1,1}', '3', '0', NULL, '2027-01-02 11:11:45.249932+00', NULL, NULL),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', 'default', 'owned', '64321187669325', '1', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '81', '1', '81', '849', '0', '81', '849', '81', '2027-01-02 11:11:45.25663+00', '2027-01-02 11:11:45.25663+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '109362116', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.25663+00', NULL, 'ada'),
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', 'default', 'followed', '194713169359187', '2', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '4', '1', '3', '17', '0', '3', '17', NULL, '2027-01-02 11:11:45.230002+00', '2027-01-02 11:11:45.234862+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '796735185', '{2104620259,0}', '{3,3}', NULL, '1', NULL, '2027-01-02 11:11:45.234862+00', NULL, NULL),
('8807eda4-e21e-0804-8f0f-bc97801d641d', 'default', 'gemini', '47457165809350', '1', 'gemini-3-flash-preview', 'gemini', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '3', '1', '3', '128', '0', '3', '128', NULL, '2027-01-02 11:11:45.066445+00', '2027-01-02 11:11:45.066445+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '1730593161', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.066445+00', NULL, NULL),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', 'default', 'responses', '106422799153996', '1', 'gpt-4o', 'openai_responses', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '7', '1', '7', '64', '1', '6', '55', NULL, '2027-01-02 11:11:45.035473+00', '2027-01-02 11:11:45.035473+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '910759527', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.035473+00', NULL, NULL),
('9e079374-10ed-f8cc-2185-63faab27268d', 'acme', 'chat', '92175847647285', '1', 'gpt-4o', 'openai_chat', '{}', NULL, NULL, '{"customer": "ada"}', '1', '1', '1', '1', '8', '0', '1', '8', NULL, '2027-01-02 11:11:45.094065+00', '2027-01-02 11:11:45.094065+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '2113419276', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.094065+00', NULL, NULL),
('a141dc40-19a9-f16e-928b-000766598e9d', 'default', 'fork', '6044677416869', '1', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, NULL, '{"customer": "ada"}', '1', '3', '1', '3', '29', '1', '2', '21', '3', '2027-01-02 11:11:45.208882+00', '2027-01-02 11:11:45.208882+00', NULL, '2', NULL, NULL, NULL, NULL, NULL, '1895437000', '{0}', '{NULL}', NULL, '0', 'sections', '2027-01-02 11:11:45.195469+00', NULL, NULL),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', 'default', 'backlog', '184752774500338', '2', 'gpt-4o', 'openai_chat', '{"max_tokens":400,"max_messages":2,"auto_summary":true}', '2', NULL, '{}', '1', '4', '1', '2', '21', '0', '4', '42', '4', '2027-01-02 11:11:46.22035+00', '2027-01-02 11:11:46.223641+00', NULL, '0', NULL, '1', '0', NULL, '{"code":"model_error","detail":"The summarising model answered with status 400.","attempts":1}', '1499397372', '{1342196722,0}', '{1,1}', '2', '0', NULL, '2027-01-02 11:11:46.223641+00', NULL, NULL),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', 'default', 'conversation', '185051456802944', '2', 'gpt-4o', 'openai_responses', '{"max_tokens":2000}', NULL, NULL, '{}', '1', '2', '1', '2', '11', '0', '2', '11', NULL, '2027-01-02 11:11:45.215961+00', '2027-01-02 11:11:45.21879+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '1591920252', '{49174951,0}', '{NULL,NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.21879+00', NULL, NULL),
('eaa197e2-ae51-4445-9697-ec891b99f52f', 'default', 'capped', '119537512292936', '8', 'gpt-4o', 'openai_chat', '{"max_tokens":70,"stride":0.3}', '9', NULL, '{}', '1', '15', '1', '9', '91', '1', '14', '147', '15', '2027-01-02 11:11:45.156898+00', '2027-01-02 11:11:45.18174+00', NULL, '0', NULL, '2', NULL, NULL, NULL, '908822020', '{1793232922,1182528048,1186384922,1104837874,1022134845,390604318,499168358,0}', '{6,4,2,2,2,2,2,2}', '7', '0', NULL, '2027-01-02 11:11:45.18174+00', NULL, NULL),
('f1287b54-1731-3567-c634-d6c3b469b0e1', 'default', 'expired', '22121784201069', '1', 'gpt-4o', 'openai_chat', '{"max_tokens":2000}', NULL, '3', '{}', '1', '1', '1', '1', '7', '0', '1', '7', NULL, '2027-01-02 11:11:46.498951+00', '2027-01-02 11:11:46.498951+00', '2027-01-02 11:11:49.498951+00', '0', NULL, NULL, NULL, NULL, NULL, '1250041985', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:46.498951+00', NULL, NULL),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', 'default', 'recorded', '49803760038484', '5', 'claude-sonnet-4-5', 'anthropic', '{"max_tokens":2000,"record":true}', NULL, NULL, '{}', '1', '5', '1', '5', '303', '1', '4', '294', NULL, '2027-01-02 11:11:45.273138+00', '2027-01-02 11:11:45.293398+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '1603525122', '{187925471,1091071030,1107578435,1817434645,0}', '{NULL,NULL,NULL,NULL,NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.293398+00', '\x95929dce021b7fd7b1636c617564652d736f6e6e65742d342d35ce66fdbb29ce883cce4004c09300cd015737c090c3c2c0ce51be9aac9dce01cb3a69b1636c617564652d736f6e6e65742d342d35ce66fdbb29ce883cce4002c09300cd014737c090c3c2c0ce6b74b269909195b1636c617564652d736f6e6e65742d342d35ce66fdbb29049300cd015737ccdcc300', NULL),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', 'default', 'automatic', '165927112033537', '1', 'gpt-4o', 'openai_chat', '{"max_tokens":400,"max_messages":2,"auto_summary":true}', NULL, NULL, '{}', '1', '5', '1', '5', '49', '1', '4', '42', NULL, '2027-01-02 11:11:45.56793+00', '2027-01-02 11:11:45.56793+00', NULL, '0', '3', NULL, '1', NULL, NULL, '1864893290', '{0}', '{NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.56793+00', NULL, NULL),
('f965cb97-223e-2970-89b8-c36f5a433335', 'default', 'conv_7753df2a433074051adf33de', '192083832455515', '2', 'gpt-4o', 'openai_responses', '{}', NULL, NULL, '{"topic": "post"}', '1', '2', '1', '1', '8', '0', '1', '8', '2', '2027-01-02 11:11:45.221448+00', '2027-01-02 11:11:45.224247+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '1280027318', '{957701913,0}', '{1,1}', NULL, '0', NULL, '2027-01-02 11:11:45.221448+00', NULL, NULL),
('fbab4e72-2d41-221d-c583-5a258a962d19', 'default', 'ses_2ae60926ef31d7abb6306726', '102683292979662', '2', 'gpt-4o', 'openai_chat', '{}', NULL, '604800', '{"upstream":"model"}', '1', '42', '1', '42', '437', '0', '42', '437', NULL, '2027-01-02 11:11:45.314992+00', '2027-01-02 11:11:45.554812+00', '2027-01-09 11:11:45.554812+00', '0', NULL, NULL, NULL, NULL, NULL, '749955921', '{496641889,0}', '{NULL,NULL}', NULL, '0', NULL, '2027-01-02 11:11:45.554812+00', '\x95929dce02f7e0a7a66770742d346fce4929fa53ced0c64889291093cd01070000c090c2c2c0009dce017ccaf1a66770742d346fce4929fa53ce1b3db7ba29c093cd01af0000c090c2c2c0009090c200', NULL);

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
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '75b913b2-a04c-4eb6-b43a-2806a7e7d912', '2027-01-02 11:11:47.921939+00', '1');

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
('021d179a-79a5-c4f6-c3f4-18375e4c2f4d', '6', '1', '2027-01-02 11:11:45.062316+00', '830', 'default', '''#021d179a-79a5-c4f6-c3f4-18375e4c2f4d'' ''7'' ''@default'' ''and'' ''are'' ''both'' ''check'' ''could'' ''first'' ''i'' ''in'' ''is'' ''item'' ''left'' ''look'' ''not'' ''one'' ''sieve'' ''stock'' ''the'' ''then'' ''up'' ''whisk'''),
('0b66e6ef-1f2f-d28c-9972-1cb0122c4452', '5', '1', '2027-01-02 11:11:45.195469+00', '248', 'default', '''#0b66e6ef-1f2f-d28c-9972-1cb0122c4452'' ''1'' ''2'' ''@default'' ''context'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''the'' ''use'' ''what'''),
('0bceadba-579c-db0e-6466-84ea52c36cc1', '3', '1', '2027-01-02 11:11:45.069881+00', '389', 'default', '''#0bceadba-579c-db0e-6466-84ea52c36cc1'' ''1'' ''@default'' ''found'' ''it'' ''look'' ''up'' ''z'''),
('106a1c31-aea9-4821-b872-3bf0f1f5bf98', '1', '1', '2027-01-02 11:11:45.094065+00', '44', 'acme', '''#106a1c31-aea9-4821-b872-3bf0f1f5bf98'' ''@acme'' ''acme'' ''kettle'' ''s'''),
('2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa', '1', '1', '2027-01-02 11:11:45.299153+00', '41', 'default', '''#2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa'' ''@default'' ''breakfast'''),
('2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa', '2', '2', '2027-01-02 11:11:45.30134+00', '143', 'default', '''#2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa'' ''@default'' ''let'' ''me'' ''porridge'' ''see'''),
('2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa', '3', '3', '2027-01-02 11:11:45.308816+00', '37', 'default', '''#2ac50fc8-67f7-1d5f-501b-ee6fac6e95fa'' ''@default'' ''lunch'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '4', '1', '2027-01-02 11:11:45.07593+00', '293', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''2024'' ''@default'' ''lodz'' ''tromso'' ''שלום'' ''المدرسة'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '5', '5', '2027-01-02 11:11:45.080013+00', '57', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''@default'' ''again'' ''lodz'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '6', '6', '2027-01-02 11:11:45.081719+00', '110', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''@default'' ''again'' ''المدرسة'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '7', '7', '2027-01-02 11:11:45.08346+00', '80', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''@default'' ''again'' ''שלום'''),
('3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a', '8', '8', '2027-01-02 11:11:45.085132+00', '74', 'default', '''#3de85e0f-330d-c35a-e9dd-0d6e4cea5a9a'' ''2024'' ''@default'' ''again'' ''tromso'''),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '1', '1', '2027-01-02 11:11:45.014541+00', '66', 'default', '''#51f8d32d-dc21-df6d-e477-e4801b5a86a0'' ''@default'' ''a'' ''customers'' ''help'' ''kitchen'' ''s'' ''shop'' ''you'''),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '10', '2', '2027-01-02 11:11:45.029664+00', '1061', 'default', '''#51f8d32d-dc21-df6d-e477-e4801b5a86a0'' ''12'' ''5'' ''@default'' ''a'' ''another'' ''cafe'' ''call'' ''came'' ''can'' ''crack'' ''cracked'' ''delivered'' ''give'' ''has'' ''hauptstrasse'' ''i'' ''it'' ''item'' ''kettle'' ''look'' ''muller'' ''my'' ''no'' ''or'' ''order'' ''refund'' ''result'' ''see'' ''send'' ''status'' ''the'' ''this'' ''to'' ''up'' ''不'' ''不要'' ''款'' ''要'' ''要退'' ''退'' ''退款'' ''🙂'''),
('51f8d32d-dc21-df6d-e477-e4801b5a86a0', '11', '11', '2027-01-02 11:11:45.032515+00', '79', 'default', '''#51f8d32d-dc21-df6d-e477-e4801b5a86a0'' ''@default'' ''here'' ''it'' ''s'' ''thanks'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '0', '0', '2027-01-02 11:11:45.149198+00', '42', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''@default'' ''came'' ''i'' ''last'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '1', '1', '2027-01-02 11:11:45.116139+00', '49', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''@default'' ''me'' ''porridge'' ''teach'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '2', '2', '2027-01-02 11:11:45.116139+00', '46', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''1'' ''@default'' ''is'' ''step'' ''what'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '4', '4', '2027-01-02 11:11:45.116139+00', '46', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''2'' ''@default'' ''is'' ''step'' ''what'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '5', '5', '2027-01-02 11:11:45.116139+00', '55', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''2'' ''@default'' ''for'' ''minutes'' ''stir'''),
('6bfd9311-7c0f-8796-0708-760612be7472', '7', '7', '2027-01-02 11:11:45.13824+00', '42', 'default', '''#6bfd9311-7c0f-8796-0708-760612be7472'' ''@default'' ''done'' ''is'' ''it'''),
('6eba4862-3699-5d09-6192-3e3a78956f6e', '5', '1', '2027-01-02 11:11:45.559241+00', '241', 'default', '''#6eba4862-3699-5d09-6192-3e3a78956f6e'' ''1'' ''2'' ''@default'' ''be'' ''brief'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('7c1eb4bf-cee6-6460-66b2-cee228b82386', '3', '1', '2027-01-02 11:11:45.07299+00', '515', 'default', '''#7c1eb4bf-cee6-6460-66b2-cee228b82386'' ''1'' ''@default'' ''found'' ''it'' ''look'' ''up'' ''z'''),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '4', '4', '2027-01-02 11:11:45.249932+00', '55', 'default', '''#81a984cf-313c-1761-c0d7-7bae1ac273e4'' ''2'' ''@default'' ''for'' ''minutes'' ''stir'''),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '5', '5', '2027-01-02 11:11:45.249932+00', '46', 'default', '''#81a984cf-313c-1761-c0d7-7bae1ac273e4'' ''3'' ''@default'' ''is'' ''step'' ''what'''),
('81a984cf-313c-1761-c0d7-7bae1ac273e4', '6', '6', '2027-01-02 11:11:45.249932+00', '55', 'default', '''#81a984cf-313c-1761-c0d7-7bae1ac273e4'' ''3'' ''@default'' ''for'' ''minutes'' ''stir'''),
('835bf1f5-9d33-143b-32d1-c21d29647ec0', '81', '1', '2027-01-02 11:11:45.25663+00', '4151', 'default', '''#835bf1f5-9d33-143b-32d1-c21d29647ec0'' ''1'' ''10'' ''11'' ''12'' ''13'' ''14'' ''15'' ''16'' ''17'' ''18'' ''19'' ''2'' ''20'' ''21'' ''22'' ''23'' ''24'' ''25'' ''26'' ''27'' ''28'' ''29'' ''3'' ''30'' ''31'' ''32'' ''33'' ''34'' ''35'' ''36'' ''37'' ''38'' ''39'' ''4'' ''40'' ''5'' ''6'' ''7'' ''8'' ''9'' ''@default'' ''a'' ''for'' ''is'' ''jar'' ''marmalade'' ''minutes'' ''of'' ''step'' ''stir'' ''what'''),
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '1', '1', '2027-01-02 11:11:45.230002+00', '33', 'default', '''#84bc1af0-3ea6-0391-46a6-2e9de1c2322c'' ''@default'' ''hi'''),
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '2', '2', '2027-01-02 11:11:45.230002+00', '41', 'default', '''#84bc1af0-3ea6-0391-46a6-2e9de1c2322c'' ''@default'' ''hello'''),
('84bc1af0-3ea6-0391-46a6-2e9de1c2322c', '4', '4', '2027-01-02 11:11:45.234862+00', '35', 'default', '''#84bc1af0-3ea6-0391-46a6-2e9de1c2322c'' ''@default'' ''rye'''),
('8807eda4-e21e-0804-8f0f-bc97801d641d', '3', '1', '2027-01-02 11:11:45.066445+00', '761', 'default', '''#8807eda4-e21e-0804-8f0f-bc97801d641d'' ''@default'' ''found'' ''it'' ''look'' ''up'''),
('9d52f131-0fb6-8a6c-fed5-0299c5866e1c', '7', '1', '2027-01-02 11:11:45.035473+00', '692', 'default', '''#9d52f131-0fb6-8a6c-fed5-0299c5866e1c'' ''24'' ''@default'' ''cost'' ''does'' ''euros'' ''in'' ''is'' ''price'' ''prices'' ''quote'' ''teapot'' ''the'' ''what'' ''доставка'' ''сколько'' ''стоит'''),
('9e079374-10ed-f8cc-2185-63faab27268d', '1', '1', '2027-01-02 11:11:45.094065+00', '44', 'acme', '''#9e079374-10ed-f8cc-2185-63faab27268d'' ''@acme'' ''acme'' ''kettle'' ''s'''),
('a141dc40-19a9-f16e-928b-000766598e9d', '1', '1', '2027-01-02 11:11:45.195469+00', '46', 'default', '''#a141dc40-19a9-f16e-928b-000766598e9d'' ''@default'' ''context'' ''the'' ''use'''),
('a141dc40-19a9-f16e-928b-000766598e9d', '2', '2', '2027-01-02 11:11:45.195469+00', '46', 'default', '''#a141dc40-19a9-f16e-928b-000766598e9d'' ''1'' ''@default'' ''is'' ''step'' ''what'''),
('a141dc40-19a9-f16e-928b-000766598e9d', '3', '3', '2027-01-02 11:11:45.195469+00', '55', 'default', '''#a141dc40-19a9-f16e-928b-000766598e9d'' ''1'' ''@default'' ''for'' ''minutes'' ''stir'''),
('b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef', '4', '3', '2027-01-02 11:11:46.223641+00', '101', 'default', '''#b8beb6d5-f0dc-1c64-132f-a7b94b46b4ef'' ''2'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('c9e0f7c5-44fc-54ea-7955-60a93953c4d3', '2', '1', '2027-01-02 11:11:45.21879+00', '141', 'default', '''#c9e0f7c5-44fc-54ea-7955-60a93953c4d3'' ''@default'' ''hello'' ''welcome'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '1', '1', '2027-01-02 11:11:45.156898+00', '39', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''@default'' ''be'' ''brief'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '9', '8', '2027-01-02 11:11:45.165503+00', '101', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''4'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '11', '10', '2027-01-02 11:11:45.167719+00', '101', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''5'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '13', '12', '2027-01-02 11:11:45.17692+00', '101', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''6'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('eaa197e2-ae51-4445-9697-ec891b99f52f', '15', '14', '2027-01-02 11:11:45.18174+00', '101', 'default', '''#eaa197e2-ae51-4445-9697-ec891b99f52f'' ''7'' ''@default'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('f1287b54-1731-3567-c634-d6c3b469b0e1', '1', '1', '2027-01-02 11:11:46.498951+00', '48', 'default', '''#f1287b54-1731-3567-c634-d6c3b469b0e1'' ''@default'' ''an'' ''expired'' ''kettle'''),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '1', '1', '2027-01-02 11:11:45.273138+00', '39', 'default', '''#f39169dc-fd83-21b6-6fb3-4de9537a52c3'' ''@default'' ''be'' ''brief'''),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '2', '2', '2027-01-02 11:11:45.280863+00', '831', 'default', '''#f39169dc-fd83-21b6-6fb3-4de9537a52c3'' ''@default'' ''about'' ''me'' ''oats'' ''tell'''),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '3', '3', '2027-01-02 11:11:45.284611+00', '41', 'default', '''#f39169dc-fd83-21b6-6fb3-4de9537a52c3'' ''@default'' ''hello'''),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '4', '4', '2027-01-02 11:11:45.290034+00', '45', 'default', '''#f39169dc-fd83-21b6-6fb3-4de9537a52c3'' ''@default'' ''about'' ''and'' ''rye'''),
('f39169dc-fd83-21b6-6fb3-4de9537a52c3', '5', '5', '2027-01-02 11:11:45.293398+00', '41', 'default', '''#f39169dc-fd83-21b6-6fb3-4de9537a52c3'' ''@default'' ''hello'''),
('f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118', '5', '1', '2027-01-02 11:11:45.56793+00', '241', 'default', '''#f3c3d7b9-dcc1-44a2-3f3b-f5c28c3b0118'' ''1'' ''2'' ''@default'' ''be'' ''brief'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''what'''),
('f965cb97-223e-2970-89b8-c36f5a433335', '2', '2', '2027-01-02 11:11:45.221448+00', '43', 'default', '''#f965cb97-223e-2970-89b8-c36f5a433335'' ''@default'' ''do'' ''ship'' ''you'''),
('fbab4e72-2d41-221d-c583-5a258a962d19', '41', '1', '2027-01-02 11:11:45.314992+00', '2085', 'default', '''#fbab4e72-2d41-221d-c583-5a258a962d19'' ''1'' ''10'' ''11'' ''12'' ''13'' ''14'' ''15'' ''16'' ''17'' ''18'' ''19'' ''2'' ''20'' ''3'' ''4'' ''5'' ''6'' ''7'' ''8'' ''9'' ''@default'' ''all'' ''for'' ''is'' ''minutes'' ''step'' ''stir'' ''that'' ''what'''),
('fbab4e72-2d41-221d-c583-5a258a962d19', '42', '42', '2027-01-02 11:11:45.554812+00', '68', 'default', '''#fbab4e72-2d41-221d-c583-5a258a962d19'' ''@default'' ''a'' ''began'' ''recipe'' ''they''');

ALTER TABLE transom_branch_messages ADD CONSTRAINT transom_branch_messages_pkey PRIMARY KEY (session_key, seq);
ALTER TABLE transom_branches ADD CONSTRAINT transom_branches_pkey PRIMARY KEY (session_key, number);
ALTER TABLE transom_evicted ADD CONSTRAINT transom_evicted_pkey PRIMARY KEY (session_key, seq);
ALTER TABLE transom_graph_edges ADD CONSTRAINT transom_graph_edges_pkey PRIMARY KEY (graph_key, subject_key, key);
ALTER TABLE transom_graph_items ADD CONSTRAINT transom_graph_items_pkey PRIMARY KEY (graph_key, key);
ALTER TABLE transom_graphs ADD CONSTRAINT transom_graphs_pkey PRIMARY KEY (key);
ALTER TABLE transom_keys ADD CONSTRAINT transom_keys_pkey PRIMARY KEY (hash);
ALTER TABLE transom_labels ADD CONSTRAINT transom_labels_pkey PRIMARY KEY (session_key, label);
ALTER TABLE transom_messages ADD CONSTRAINT transom_messages_pkey PRIMARY KEY (session_key, seq);
ALTER TABLE transom_owner_sections ADD CONSTRAINT transom_owner_sections_pkey PRIMARY KEY (owner_key, name);
ALTER TABLE transom_proxied ADD CONSTRAINT transom_proxied_pkey PRIMARY KEY (session_key);
ALTER TABLE transom_receipts ADD CONSTRAINT transom_receipts_pkey PRIMARY KEY (scope, key);
ALTER TABLE transom_recording_parts ADD CONSTRAINT transom_recording_parts_pkey PRIMARY KEY (session_key, hash);
ALTER TABLE transom_recordings ADD CONSTRAINT transom_recordings_pkey PRIMARY KEY (session_key, number);
ALTER TABLE transom_respelling ADD CONSTRAINT transom_respelling_pkey PRIMARY KEY (key);
ALTER TABLE transom_schema_version ADD CONSTRAINT transom_schema_version_pkc PRIMARY KEY (version_num);
ALTER TABLE transom_sections ADD CONSTRAINT transom_sections_pkey PRIMARY KEY (session_key, name);
ALTER TABLE transom_segments ADD CONSTRAINT transom_segments_pkey PRIMARY KEY (session_key, id);
ALTER TABLE transom_sessions ADD CONSTRAINT transom_sessions_pkey PRIMARY KEY (key);
ALTER TABLE transom_summaries ADD CONSTRAINT transom_summaries_pkey PRIMARY KEY (session_key);
ALTER TABLE transom_summary_backlog ADD CONSTRAINT transom_summary_backlog_pkey PRIMARY KEY (session_key, seq);
ALTER TABLE transom_summary_jobs ADD CONSTRAINT transom_summary_jobs_pkey PRIMARY KEY (session_key);
ALTER TABLE transom_words ADD CONSTRAINT transom_words_pkey PRIMARY KEY (session_key, last_seq);
ALTER TABLE transom_branch_messages ADD CONSTRAINT transom_branch_messages_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_branches ADD CONSTRAINT transom_branches_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_evicted ADD CONSTRAINT transom_evicted_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_labels ADD CONSTRAINT transom_labels_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_proxied ADD CONSTRAINT transom_proxied_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_recording_parts ADD CONSTRAINT transom_recording_parts_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_recordings ADD CONSTRAINT transom_recordings_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_sections ADD CONSTRAINT transom_sections_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_segments ADD CONSTRAINT transom_segments_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_summaries ADD CONSTRAINT transom_summaries_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_summary_backlog ADD CONSTRAINT transom_summary_backlog_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
ALTER TABLE transom_summary_jobs ADD CONSTRAINT transom_summary_jobs_session_key_fkey FOREIGN KEY (session_key) REFERENCES transom_sessions(key) ON DELETE CASCADE;
CREATE INDEX transom_branch_messages_branch ON transom_branch_messages USING btree (session_key, branch, seq);
CREATE INDEX transom_evicted_external ON transom_evicted USING btree (session_key, external_id) WHERE (external_id IS NOT NULL);
CREATE INDEX transom_graph_edges_inward ON transom_graph_edges USING btree (graph_key, object_key, key);
CREATE INDEX transom_labels_label ON transom_labels USING btree (label);
CREATE INDEX transom_messages_effects ON transom_messages USING btree (session_key, effect, seq) WHERE ((effect <> 0) OR ((facts_version = 1) AND (NOT pinned) AND (((kind = 0) AND ((POSITION(('\x22746f6f6c5f6164646974696f6e22'::bytea) IN (body)) > 0) OR (POSITION(('\x22746f6f6c5f72656d6f76616c22'::bytea) IN (body)) > 0) OR (POSITION(('\x226f75747075745f636f6e66696722'::bytea) IN (body)) > 0))) OR ((kind = ANY (ARRAY[1, 2, 3])) AND ((POSITION(('\x22636f6d70616374696f6e22'::bytea) IN (body)) > 0) OR (POSITION(('\x22636f6e66696775726174696f6e5f75706461746522'::bytea) IN (body)) > 0))))));
CREATE UNIQUE INDEX transom_messages_external ON transom_messages USING btree (session_key, external_id) WHERE (external_id IS NOT NULL);
CREATE INDEX transom_messages_openers ON transom_messages USING btree (session_key, seq) WHERE (kind = 1);
CREATE INDEX transom_messages_pins ON transom_messages USING btree (session_key, seq) WHERE pinned;
CREATE INDEX transom_proxied_history ON transom_proxied USING btree (history_hash);
CREATE INDEX transom_receipts_age ON transom_receipts USING btree (created_at);
CREATE INDEX transom_recording_parts_age ON transom_recording_parts USING btree (used_at);
CREATE INDEX transom_recording_parts_first_source ON transom_recording_parts USING btree (session_key, first_source) WHERE ((body IS NOT NULL) AND (first_source IS NOT NULL));
CREATE INDEX transom_recording_parts_last_source ON transom_recording_parts USING btree (session_key, last_source) WHERE ((body IS NOT NULL) AND (first_source IS NOT NULL));
CREATE INDEX transom_recordings_age ON transom_recordings USING btree (created_at);
CREATE INDEX transom_sessions_created ON transom_sessions USING btree (tenant, created_at, key) WHERE (tenant IS NOT NULL);
CREATE INDEX transom_sessions_expiry ON transom_sessions USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX transom_sessions_owned ON transom_sessions USING btree (tenant, owner, created_at, key) WHERE (owner IS NOT NULL);
CREATE INDEX transom_sessions_recent ON transom_sessions USING btree (tenant, updated_at, key) WHERE (tenant IS NOT NULL);
CREATE INDEX transom_sessions_spoken ON transom_sessions USING btree (tenant, COALESCE(last_message_at, created_at), key) WHERE (tenant IS NOT NULL);
CREATE INDEX transom_sessions_unsummarised ON transom_sessions USING btree (updated_at) WHERE (summary_seen < version);
CREATE INDEX transom_words_inverted ON transom_words USING gin (words) WITH (gin_pending_list_limit='512');
CREATE INDEX transom_words_recent ON transom_words USING btree (tenant, created_at, session_key, first_seq) WHERE (tenant IS NOT NULL);
