// Generated from Transom's OpenAPI document by `npm run generate`. Do not edit.

export interface Schemas {
  Routes: {
    "POST /v1/sessions": { body?: Schemas["NewSession"]; answer: Schemas["Session"] };
    "GET /v1/sessions": {
      query?: {
        limit?: number;
        after?: string;
        order?: "created" | "last_message" | "updated";
        owner?: string;
        [filter: `metadata.${string}`]: string;
      };
      answer: Schemas["Page_Session_"];
    };
    "DELETE /v1/sessions": {
      query?: { [filter: `metadata.${string}`]: string };
      answer: Schemas["Erased"];
    };
    "GET /v1/sessions/{id}": { answer: Schemas["Session"] };
    "PATCH /v1/sessions/{id}": { body: Schemas["SessionPatch"]; answer: Schemas["Session"] };
    "DELETE /v1/sessions/{id}": { answer: null };
    "POST /v1/sessions/{id}/fork": { body?: Schemas["Fork"]; answer: Schemas["Session"] };
    "POST /v1/sessions/{id}/messages": {
      query?: {
        keep_summary?: boolean;
        create?: boolean;
        format?:
          | "ai_sdk"
          | "anthropic"
          | "bedrock_converse"
          | "gemini"
          | "openai_chat"
          | "openai_responses";
        model?: string;
      };
      body: Schemas["OneOrMoreMessages"];
      answer: Schemas["Written"];
    };
    "GET /v1/sessions/{id}/messages": {
      query?: { limit?: number; after?: string; order?: "asc" | "desc" };
      answer: Schemas["Page_Record_"];
    };
    "PUT /v1/sessions/{id}/messages": {
      query?: { keep_summary?: boolean };
      body: Schemas["OneOrMoreMessages"];
      answer: Schemas["Written"];
    };
    "DELETE /v1/sessions/{id}/messages": {
      query?: { keep_summary?: boolean; keep_pinned?: boolean };
      answer: null;
    };
    "GET /v1/sessions/{id}/messages/{ref}": { answer: Schemas["Record"] };
    "PUT /v1/sessions/{id}/messages/{ref}": {
      query?: { keep_summary?: boolean };
      body: Schemas["Message"];
      answer: Schemas["Record"];
    };
    "PATCH /v1/sessions/{id}/messages/{ref}": {
      body: Schemas["MessagePatch"];
      answer: Schemas["Record"];
    };
    "DELETE /v1/sessions/{id}/messages/{ref}": {
      query?: { keep_summary?: boolean };
      answer: Schemas["Record"];
    };
    "GET /v1/sessions/{id}/results/{call_id}": {
      query?: { offset?: number; limit?: number };
      answer: Schemas["ResultText"];
    };
    "GET /v1/sessions/{id}/system-prompt": { answer: Schemas["SystemPrompt"] };
    "PUT /v1/sessions/{id}/system-prompt": {
      query?: { keep_summary?: boolean };
      body: Schemas["NewSystemPrompt"];
      answer: Schemas["SystemPrompt"];
    };
    "GET /v1/sessions/{id}/transcript": { answer: string };
    "GET /v1/sessions/{id}/branches": {
      query?: { limit?: number; after?: string };
      answer: Schemas["Page_Branch_"];
    };
    "GET /v1/sessions/{id}/branches/{branch}/messages": {
      query?: { limit?: number; after?: string; order?: "asc" | "desc" };
      answer: Schemas["Page_Record_"];
    };
    "POST /v1/sessions/{id}/branches/{branch}/activate": {
      query?: { keep_summary?: boolean };
      answer: Schemas["Session"];
    };
    "DELETE /v1/sessions/{id}/branches/{branch}": { answer: null };
    "GET /v1/sessions/{id}/window": {
      query?: {
        preset?: "agent" | "chat";
        strategy?: string;
        max_tokens?: number;
        reserve_tokens?: number;
        max_messages?: number;
        window_size?: number;
        window_mode?: "messages" | "tokens";
        start_on?: "any" | "user";
        system_position?: "first" | "in_place";
        on_overflow?: "drop" | "error" | "truncate";
        stride?: number;
        pin_first_user?: boolean;
        thinking?: "auto" | "keep" | "strip";
        keep_tool_results?: number;
        max_result_tokens?: number;
        context_share?: number;
        cache_marks?: "auto" | "keep" | "strip";
        recall_tokens?: number;
        recall_scope?: "owner" | "session";
        record?: boolean;
        auto_summary?: boolean;
        model?: string;
        output_format?:
          | "ai_sdk"
          | "anthropic"
          | "bedrock_converse"
          | "gemini"
          | "openai_chat"
          | "openai_responses";
        include?: "originals" | "records";
        until?: number | string;
        recall_query?: string;
      };
      answer: Schemas["Window"];
    };
    "POST /v1/sessions/{id}/window": {
      query?: {
        keep_summary?: boolean;
        create?: boolean;
        format?:
          | "ai_sdk"
          | "anthropic"
          | "bedrock_converse"
          | "gemini"
          | "openai_chat"
          | "openai_responses";
        model?: string;
      };
      body?: Schemas["SessionWindowRequest"];
      answer: Schemas["Window"];
    };
    "POST /v1/window": { body: Schemas["StatelessWindowRequest"]; answer: Schemas["Window"] };
    "GET /v1/sessions/{id}/windows": {
      query?: { limit?: number; after?: string; since?: string; before?: string };
      answer: Schemas["Page_RecordingSummary_"];
    };
    "DELETE /v1/sessions/{id}/windows": { answer: null };
    "GET /v1/sessions/{id}/windows/{window_id}": { answer: Schemas["Recording"] };
    "GET /v1/search": {
      query: {
        limit?: number;
        after?: string;
        q: string;
        session_id?: string;
        owner?: string;
        order?: "newest" | "relevance";
        fields?: "snippet";
      };
      answer: Schemas["Page_Hit_"];
    };
    "GET /v1/sessions/{id}/context": { answer: Schemas["Sections"] };
    "PUT /v1/sessions/{id}/context/{name}": {
      body: Schemas["Section"];
      answer: Schemas["Section"];
    };
    "GET /v1/sessions/{id}/context/{name}": { answer: Schemas["Section"] };
    "DELETE /v1/sessions/{id}/context/{name}": { answer: null };
    "GET /v1/sessions/{id}/summary": { answer: Schemas["Summary"] };
    "PUT /v1/sessions/{id}/summary": { body: Schemas["NewSummary"]; answer: Schemas["Summary"] };
    "DELETE /v1/sessions/{id}/summary": { answer: null };
    "GET /v1/owners/{owner}/context": { answer: Schemas["Sections"] };
    "PUT /v1/owners/{owner}/context/{name}": {
      body: Schemas["Section"];
      answer: Schemas["Section"];
    };
    "GET /v1/owners/{owner}/context/{name}": { answer: Schemas["Section"] };
    "DELETE /v1/owners/{owner}/context/{name}": { answer: null };
    "DELETE /v1/owners/{owner}": { answer: Schemas["Erased"] };
    "POST /v1/graphs/{graph}": { body?: Schemas["GraphUpsert"]; answer: Schemas["Graph"] };
    "GET /v1/graphs/{graph}": { answer: Schemas["Graph"] };
    "DELETE /v1/graphs/{graph}": { answer: null };
    "POST /v1/graphs/{graph}/query": {
      body: Schemas["GraphQuery"];
      answer: Schemas["BatchResult"];
    };
    "POST /v1/graphs/{graph}/expand": {
      body: Schemas["ExpandRequest"];
      answer: Schemas["Expansion"];
    };
    "POST /v1/graphs/{graph}/context": {
      body?: Schemas["ContextRequest"];
      answer: Schemas["ConstructedContext"];
    };
    "GET /v1/graphs/{graph}/entities/{id}": { answer: Schemas["Entity"] };
    "DELETE /v1/graphs/{graph}/entities/{id}": { answer: null };
    "GET /v1/graphs/{graph}/documents/{id}": { answer: Schemas["Document"] };
    "DELETE /v1/graphs/{graph}/documents/{id}": { answer: null };
    "GET /v1/graphs/{graph}/relationships": {
      query: { subject: string; predicate: string; object: string };
      answer: Schemas["Relationship"];
    };
    "DELETE /v1/graphs/{graph}/relationships": {
      query: { subject: string; predicate: string; object: string };
      answer: null;
    };
    "POST /v1/tokens/count": { body: Schemas["CountRequest"]; answer: Schemas["TextCount"] };
    "POST /v1/tokens/truncate": { body: Schemas["TruncateRequest"]; answer: Schemas["Truncation"] };
    "POST /v1/budgets": { body: Schemas["BudgetRequest"]; answer: Schemas["Allocations"] };
    "GET /v1/models/{name}": { answer: Schemas["Model"] };
    "GET /v1/access": { answer: Schemas["Access"] };
    "GET /healthz": { answer: Schemas["Health"] };
    "GET /readyz": { answer: Schemas["Health"] };
    "GET /metrics": { answer: string };
  };
  Access: { tenant: string; read_only: boolean; key_required: boolean };
  Allocations: { allocations: { [key: string]: number }; remaining: number };
  BatchResult: {
    entities?: Record<string, unknown>;
    relationships?: Schemas["Relationship"][];
    not_found?: string[];
    errors?: { [key: string]: string };
    truncated?: boolean;
  };
  Branch: { id: string; after: string | null; message_count: number; created_at: string };
  BudgetRequest: { total: number; sections: Schemas["BudgetShare"][] };
  BudgetShare: { name: string; tokens?: number | null; weight?: number | null };
  ConstructedContext: {
    content: string;
    token_count: number;
    entities: string[];
    sources: Schemas["Source"][];
    omitted: Schemas["Source"][];
    truncated: boolean;
    constructed_at: string;
  };
  ContextRequest: {
    entity_ids?: string[];
    include_relationships?: boolean;
    depth?: number;
    document_ids?: string[];
    max_tokens?: number;
    pretty_print?: boolean;
    section_headers?: boolean;
    include_metadata?: boolean;
    entity_order?: string[] | null;
    model?: string | null;
  };
  CountRequest: { text: string; model?: string | null; budget?: number | null };
  Document: { id: string; text: string };
  Dropped: { messages: number; tokens: number; ranges?: Schemas["DroppedRange"][] };
  DroppedRange: {
    from: string | number;
    through: string | number;
    messages: number | null;
    reason:
      | "budget"
      | "compacted"
      | "empty"
      | "message_limit"
      | "not_convertible"
      | "orphan"
      | "provider_limit"
      | "size_limit"
      | "start_on"
      | "strategy"
      | "stride"
      | "thinking_removed";
  };
  Entity: { id: string; value: unknown };
  Erased: { deleted: number };
  ExpandRequest: { entity_ids: string[]; depth?: number };
  Expansion: { entity_ids: string[]; truncated?: boolean };
  Fork: {
    id?: string | null;
    until?: number | string | null;
    metadata?: Record<string, unknown> | null;
  };
  Graph: {
    name: string;
    entities: number;
    relationships: number;
    documents: number;
    warnings?: Schemas["Notice"][];
  };
  GraphQuery: { entity_ids: string[]; depth?: number; include_relationships?: boolean };
  GraphUpsert: {
    entities?: { [key: string]: unknown };
    relationships?: Schemas["Relationship"][];
    documents?: { [key: string]: string };
  };
  Health: { status?: "ok" };
  Hit: {
    id: string;
    tokens: number;
    pinned: boolean;
    metadata: Record<string, unknown> | null;
    created_at: string;
    tokens_given?: boolean;
    external_id?: string | null;
    original?: unknown;
    reported?: Schemas["Reported"];
    warnings?: Schemas["Notice"][];
    message?: Record<string, unknown> | null;
    session_id: string;
    snippet: string;
  };
  Message: Schemas["ProviderMessage"] | Schemas["MessageEnvelope"];
  MessageBatch: {
    create?: Schemas["SessionFields"] | null;
    after?: string | null;
    rewind_to?: number | string | null;
    rewind_from?: number | string | null;
    keep_branch?: boolean | null;
    sync?: ("all" | "tail") | null;
    usage?: Record<string, unknown> | null;
    window_id?: string | null;
    messages: Schemas["Message"][];
  };
  MessageEnvelope: {
    message: Schemas["ProviderMessage"];
    pinned?: boolean;
    metadata?: Record<string, unknown> | null;
    tokens?: number | null;
    external_id?: string | null;
    original?: unknown;
    created_at?: string | null;
  };
  MessagePatch: { pinned?: boolean; metadata?: Record<string, unknown> | null };
  Model: {
    name: string;
    known?: boolean;
    provider?: "anthropic" | "openai" | "other";
    counted_as?: string;
    input_limit?: number | null;
    input_limit_guessed?: boolean;
    tokenizer?: string;
    keeps_old_reasoning?: boolean;
    binds_thinking?: boolean;
    system_in_messages?: boolean;
    dialect?:
      | "anthropic"
      | "bedrock"
      | "bedrock_claude"
      | "bedrock_claude_3"
      | "bedrock_nova"
      | "bedrock_strict"
      | "deepseek"
      | "deepseek_v3"
      | "gemini"
      | "gemini_3"
      | "gemma"
      | "gemma_2"
      | "generic"
      | "groq"
      | "llama"
      | "mistral"
      | "mistral_v3"
      | "none"
      | "openai"
      | "qwen";
    takes_prefill?: boolean;
    takes_media?: boolean;
  };
  NewSession: {
    model?: string | null;
    format?:
      | (
          | "ai_sdk"
          | "anthropic"
          | "bedrock_converse"
          | "gemini"
          | "openai_chat"
          | "openai_responses"
        )
      | null;
    system_prompt?: string | Record<string, unknown>[] | null;
    messages?: Schemas["Message"][] | null;
    policy?: Schemas["Policy"] | null;
    max_stored_messages?: number | null;
    ttl_seconds?: number | null;
    metadata?: Record<string, unknown> | null;
    owner?: string | null;
    id?: string | null;
    if_exists?: "error" | "return";
  };
  NewSummary: { text: string; through: number | string | null; covers_evicted?: boolean };
  NewSystemPrompt: { content: string | Record<string, unknown>[] };
  Notice: { code: string; detail: string; message_id?: string | null; call_id?: string };
  OneOrMoreMessages: Schemas["Message"] | Schemas["Message"][] | Schemas["MessageBatch"];
  Page_Branch_: { data: Schemas["Branch"][]; has_more: boolean; next: string | null };
  Page_Hit_: { data: Schemas["Hit"][]; has_more: boolean; next: string | null };
  Page_Record_: { data: Schemas["Record"][]; has_more: boolean; next: string | null };
  Page_RecordingSummary_: {
    data: Schemas["RecordingSummary"][];
    has_more: boolean;
    next: string | null;
  };
  Page_Session_: { data: Schemas["Session"][]; has_more: boolean; next: string | null };
  Policy: {
    preset?: ("agent" | "chat") | null;
    strategy?: string | null;
    max_tokens?: number | null;
    reserve_tokens?: number | null;
    max_messages?: number | null;
    window_size?: number | null;
    window_mode?: ("messages" | "tokens") | null;
    start_on?: ("any" | "user") | null;
    system_position?: ("first" | "in_place") | null;
    on_overflow?: ("drop" | "error" | "truncate") | null;
    stride?: number | null;
    pin_first_user?: boolean | null;
    thinking?: ("auto" | "keep" | "strip") | null;
    keep_tool_results?: number | null;
    max_result_tokens?: number | null;
    context_share?: number | null;
    cache_marks?: ("auto" | "keep" | "strip") | null;
    recall_tokens?: number | null;
    recall_scope?: ("owner" | "session") | null;
    record?: boolean | null;
    auto_summary?: boolean | null;
  };
  ProviderMessage: object;
  Recalled: { session_id: string; message_id: string; score: number; excerpt?: boolean };
  Record: {
    id: string;
    message: Record<string, unknown> | null;
    tokens: number;
    pinned: boolean;
    metadata: Record<string, unknown> | null;
    created_at: string;
    tokens_given?: boolean;
    external_id?: string | null;
    original?: unknown;
    reported?: Schemas["Reported"];
    warnings?: Schemas["Notice"][];
  };
  Recording: {
    system?: unknown;
    messages: unknown[];
    message_ids: string[];
    token_count: number;
    max_tokens: number | null;
    exact: boolean;
    dropped: Schemas["Dropped"];
    warnings: Schemas["Notice"][];
    context?: { [key: string]: Schemas["SectionReport"] };
    summary?: Schemas["SummaryReport"];
    recalled?: Schemas["Recalled"][];
    version?: number | null;
    window_id?: string;
    created?: boolean;
    records?: Schemas["WindowRecord"][];
    usage?: Schemas["Usage"];
    created_at: string;
    model: string;
    format:
      "ai_sdk" | "anthropic" | "bedrock_converse" | "gemini" | "openai_chat" | "openai_responses";
    policy: Schemas["Policy"];
    tools: unknown;
    reply_ids: string[];
    reported: Schemas["Reported"] | null;
    erased: string[];
  };
  RecordingSummary: {
    window_id: string;
    created_at: string;
    model: string;
    policy: Schemas["Policy"];
    token_count: number;
    max_tokens: number | null;
    exact: boolean;
    dropped: Schemas["Dropped"];
    version: number;
    reply_ids: string[];
    reported: Schemas["Reported"] | null;
  };
  Relationship: { subject: string; predicate: string; object: string };
  Reported: {
    input_tokens: number;
    cached_tokens: number;
    output_tokens: number;
    cost_usd: number | null;
  };
  ResultText: { text: string; offset: number; total: number };
  Section: {
    content?: string | null;
    sources?: Record<string, unknown>[] | null;
    graph?: string | null;
    entity_ids?: string[] | null;
    include_relationships?: boolean | null;
    depth?: number | null;
    document_ids?: string[] | null;
    pretty_print?: boolean | null;
    section_headers?: boolean | null;
    include_metadata?: boolean | null;
    entity_order?: string[] | null;
    max_tokens?: number | null;
    weight?: number | null;
    model?: string | null;
    token_count?: unknown;
    entities?: unknown;
    omitted?: unknown;
    truncated?: unknown;
    constructed_at?: unknown;
  };
  SectionReport: { token_count: number; truncated: boolean; sources: unknown[] };
  Sections: { data: { [key: string]: Schemas["Section"] } };
  Session: {
    id: string;
    model: string;
    format:
      "ai_sdk" | "anthropic" | "bedrock_converse" | "gemini" | "openai_chat" | "openai_responses";
    policy: Schemas["Policy"];
    max_stored_messages: number | null;
    ttl_seconds: number | null;
    metadata: Record<string, unknown> | null;
    message_count: number;
    token_count: number;
    version: number;
    created_at: string;
    updated_at: string;
    expires_at: string | null;
    last_message_at?: string | null;
    forked_from?: string | null;
    owner?: string | null;
    stride_position?: Schemas["StridePosition"];
    summary_error?: Schemas["SummaryError"];
    warnings?: Schemas["Notice"][];
  };
  SessionFields: {
    model?: string | null;
    format?:
      | (
          | "ai_sdk"
          | "anthropic"
          | "bedrock_converse"
          | "gemini"
          | "openai_chat"
          | "openai_responses"
        )
      | null;
    system_prompt?: string | Record<string, unknown>[] | null;
    messages?: Schemas["Message"][] | null;
    policy?: Schemas["Policy"] | null;
    max_stored_messages?: number | null;
    ttl_seconds?: number | null;
    metadata?: Record<string, unknown> | null;
    owner?: string | null;
  };
  SessionPatch: {
    model?: string | null;
    policy?: Schemas["Policy"] | null;
    max_stored_messages?: number | null;
    ttl_seconds?: number | null;
    metadata?: Record<string, unknown> | null;
    stride_position?: Schemas["StridePosition"];
    owner?: string | null;
  };
  SessionWindowRequest: {
    preset?: ("agent" | "chat") | null;
    strategy?: string | null;
    max_tokens?: number | null;
    reserve_tokens?: number | null;
    max_messages?: number | null;
    window_size?: number | null;
    window_mode?: ("messages" | "tokens") | null;
    start_on?: ("any" | "user") | null;
    system_position?: ("first" | "in_place") | null;
    on_overflow?: ("drop" | "error" | "truncate") | null;
    stride?: number | null;
    pin_first_user?: boolean | null;
    thinking?: ("auto" | "keep" | "strip") | null;
    keep_tool_results?: number | null;
    max_result_tokens?: number | null;
    context_share?: number | null;
    cache_marks?: ("auto" | "keep" | "strip") | null;
    recall_tokens?: number | null;
    recall_scope?: ("owner" | "session") | null;
    record?: boolean | null;
    auto_summary?: boolean | null;
    model?: string | null;
    output_format?:
      | (
          | "ai_sdk"
          | "anthropic"
          | "bedrock_converse"
          | "gemini"
          | "openai_chat"
          | "openai_responses"
        )
      | null;
    include?: ("originals" | "records") | ("originals" | "records")[] | null;
    until?: number | string | null;
    recall_query?: string | null;
    instructions?: string | null;
    tools?: unknown[] | Record<string, unknown> | null;
    tool_choice?: unknown;
    response_format?: unknown;
    context?: { [key: string]: Schemas["Section"] } | null;
    append?: Schemas["OneOrMoreMessages"];
    create?: Schemas["SessionFields"] | null;
    after?: string | null;
    rewind_to?: number | string | null;
    rewind_from?: number | string | null;
    keep_branch?: boolean | null;
    sync?: ("all" | "tail") | null;
    usage?: Record<string, unknown> | null;
    window_id?: string | null;
  };
  Source: { type: "document" | "graph_entity" | "graph_relationship"; id: string };
  StatelessWindowRequest: {
    preset?: ("agent" | "chat") | null;
    strategy?: string | null;
    max_tokens?: number | null;
    reserve_tokens?: number | null;
    max_messages?: number | null;
    window_size?: number | null;
    window_mode?: ("messages" | "tokens") | null;
    start_on?: ("any" | "user") | null;
    system_position?: ("first" | "in_place") | null;
    on_overflow?: ("drop" | "error" | "truncate") | null;
    stride?: number | null;
    pin_first_user?: boolean | null;
    thinking?: ("auto" | "keep" | "strip") | null;
    keep_tool_results?: number | null;
    max_result_tokens?: number | null;
    context_share?: number | null;
    cache_marks?: ("auto" | "keep" | "strip") | null;
    recall_tokens?: number | null;
    recall_scope?: ("owner" | "session") | null;
    record?: boolean | null;
    auto_summary?: boolean | null;
    model?: string | null;
    output_format?:
      | (
          | "ai_sdk"
          | "anthropic"
          | "bedrock_converse"
          | "gemini"
          | "openai_chat"
          | "openai_responses"
        )
      | null;
    include?: ("originals" | "records") | ("originals" | "records")[] | null;
    until?: number | string | null;
    recall_query?: string | null;
    instructions?: string | null;
    tools?: unknown[] | Record<string, unknown> | null;
    tool_choice?: unknown;
    response_format?: unknown;
    context?: { [key: string]: Schemas["Section"] } | null;
    messages: Schemas["Message"][];
    format?:
      "ai_sdk" | "anthropic" | "bedrock_converse" | "gemini" | "openai_chat" | "openai_responses";
  };
  StridePosition: { messages: number; tokens: number };
  Summary: { text: string; through: string; covers_evicted?: boolean };
  SummaryError: { code: string; detail: string; attempts?: number };
  SummaryReport: { through: string | null; token_count: number; truncated: boolean };
  SystemPrompt: { content: string; warnings?: Schemas["Notice"][] };
  TextCount: {
    tokens: number;
    exact: boolean;
    fits?: boolean;
    estimate: number;
    words: number;
    tokens_from_words: number;
  };
  TruncateRequest: { text: string; max_tokens: number; model?: string | null };
  Truncation: { text: string; token_count: number; truncated: boolean };
  Usage: { system: number; summary: number; context: number; history: number; request: number };
  Window: {
    system?: unknown;
    messages: unknown[];
    message_ids: string[];
    token_count: number;
    max_tokens: number | null;
    exact: boolean;
    dropped: Schemas["Dropped"];
    warnings: Schemas["Notice"][];
    context?: { [key: string]: Schemas["SectionReport"] };
    summary?: Schemas["SummaryReport"];
    recalled?: Schemas["Recalled"][];
    version?: number | null;
    window_id?: string;
    created?: boolean;
    records?: Schemas["WindowRecord"][];
    usage?: Schemas["Usage"];
  };
  WindowRecord: {
    id: string | null;
    tokens: number;
    metadata: unknown;
    reason:
      "context" | "instructions" | "kept" | "opener" | "pinned" | "recall" | "stand_in" | "summary";
    changes: (
      | "cache_marks"
      | "cleared"
      | "converted"
      | "moved"
      | "part_left_out"
      | "repaired"
      | "shortened"
      | "thinking_removed"
    )[];
    message_ids: string[];
    section?: string;
    positions?: number[];
    external_id?: string;
    original?: unknown;
  };
  Written: {
    data: Schemas["Record"][];
    version: number;
    warnings: Schemas["Notice"][];
    created?: boolean;
  };
}
