openapi: 3.1.0
info:
  title: Dossier
  version: "1"
  description: The manual's page on the HTTP API has the rules. A 503 has Retry-After, and the request may be sent again.
security: [{bearer: []}]
paths:
  /v1/documents/{document}/{key}:
    parameters: &keyed [{$ref: "#/components/parameters/document"}, {$ref: "#/components/parameters/key"}]
    get:
      operationId: getDocument
      summary: One document
      parameters: [&as_of {$ref: "#/components/parameters/as_of"}, &day {$ref: "#/components/parameters/day"}, &fields {$ref: "#/components/parameters/fields"}, &numbers {$ref: "#/components/parameters/numbers"}]
      responses:
        "200":
          description: The document, as the caller's role may see it
          headers:
            ETag: {schema: {type: string}}
            Last-Modified: {schema: {type: string}}
            Dossier-Lag: {description: Seconds by which it may be behind the accepted deliveries, schema: {type: number}}
          content: {application/json: {schema: {type: object}}}
        "304": {description: It has the ETag in If-None-Match}
        default: &problem {$ref: "#/components/responses/Problem"}
  /v1/documents/{document}:
    parameters: [{$ref: "#/components/parameters/document"}]
    get:
      operationId: findDocuments
      summary: Documents by several keys, or by their find fields
      parameters:
        - {name: key, in: query, schema: {type: array, maxItems: 200, items: {type: string}}}
        - {name: find, in: query, description: "A prefix, as in surname=sil; a whole value, as in broker.is=BR1; or bounds, as in ends_on.from and ends_on.before", schema: {type: object, additionalProperties: {type: string}}}
        - &cursor {name: cursor, in: query, schema: {type: string}}
        - &limit {name: limit, in: query, schema: {type: integer, default: 50, maximum: 1000}}
        - *as_of
        - *day
        - *fields
        - *numbers
      responses: {"200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/Documents"}}}}, default: *problem}
  /v1/versions/{document}/{key}:
    parameters: *keyed
    get:
      operationId: listVersions
      summary: When a document changed, newest first
      parameters: [*as_of, *day, *limit]
      responses: {"200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/Versions"}}}}, default: *problem}
  /v1/differences/{document}/{key}:
    parameters: *keyed
    get:
      operationId: getDifference
      summary: What differs between two versions
      parameters: [{name: from, in: query, required: true, schema: &time {type: string, format: date-time}}, {name: to, in: query, schema: *time}, *day, *fields, *numbers]
      responses: {"200": {description: The changes, content: {application/json: {schema: {$ref: "#/components/schemas/Difference"}}}}, default: *problem}
  /v1/exports/{document}:
    parameters: [{$ref: "#/components/parameters/document"}]
    get:
      operationId: exportDocuments
      summary: A page of all documents
      parameters: [*as_of, *day, *cursor]
      responses:
        "200":
          description: One document a line
          headers: {Dossier-Next: {description: The next page's cursor, schema: {type: string}}, Dossier-Skipped: {schema: {type: integer}}}
          content: {application/x-ndjson: {}}
        default: *problem
  /v1/sql:
    post:
      operationId: runQuery
      summary: One SELECT
      parameters: [{name: format, in: query, schema: {enum: [json, csv]}}, *as_of]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}}
      responses:
        "200":
          description: The rows, streamed. After a late failure the object has an error, and is not closed; CSV is cut off with its connection.
          content:
            application/json:
              schema:
                type: object
                properties: {columns: {type: array, items: {$ref: "#/components/schemas/ResultColumn"}}, rows: {type: array, items: {type: array, items: {}}}}
            text/csv: {schema: {type: string}}
        default: *problem
  /v1/dictionary:
    get:
      operationId: getDictionary
      summary: The tables, views and documents that the caller may read
      responses: {"200": {description: All, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Entry"}}}}}, default: *problem}
  /v1/lineage:
    get:
      operationId: getLineage
      summary: Where columns come from, and where they go
      parameters: [{name: of, in: query, description: Such as policy or policy.premium, schema: {type: string}}]
      responses: {"200": {description: Edges, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Edge"}}}}}, default: *problem}
  /v1/views:
    get:
      operationId: listViews
      summary: The views, and how fresh they are
      responses: {"200": {description: All, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/View"}}}}}, default: *problem}
  /v1/views/{view}/refresh:
    post:
      operationId: refreshView
      summary: Work a materialised view out now
      parameters: [{name: view, in: path, required: true, schema: &text {type: string}}, &wait {$ref: "#/components/parameters/wait"}]
      responses: {"200": {description: The view, content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}}, default: *problem}
  /v1/checks:
    get:
      operationId: listChecks
      summary: The checks' latest results
      responses: &checks {"200": {description: All, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/CheckResult"}}}}}, default: *problem}
    post: {operationId: runChecks, summary: Run all checks now, parameters: [*wait], responses: *checks}
  /v1/sources:
    get:
      operationId: listSources
      summary: The position, lag and last error of each table that comes from a source
      responses: {"200": {description: All, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/SourceTable"}}}}}, default: *problem}
  /v1/sources/{name}/{action}:
    post:
      operationId: steerSource
      summary: Act on a table, or on all of a source's
      parameters:
        - {name: name, in: path, required: true, schema: *text}
        - {name: action, in: path, required: true, schema: {enum: [pause, resume, backfill, refill, replay, dismiss]}}
      responses: {"200": {description: Its tables, content: {application/json: {schema: {$ref: "#/components/schemas/Steered"}}}}, default: *problem}
  /v1/changes:
    get:
      operationId: getChanges
      summary: The documents that have changed, as the caller may see them
      parameters:
        - {name: document, in: query, schema: *text}
        - {name: cursor, in: query, schema: *text}
        - {name: start, in: query, schema: {enum: [copy, now]}}
        - {name: wait, in: query, description: "Seconds, or true", schema: *text}
        - {name: limit, in: query, schema: {type: integer}}
      responses: {"200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/Changes"}}}}, default: *problem}
  /v1/replicas:
    get:
      operationId: listReplicas
      summary: The lag and last error of each table and document in each replica
      responses: &replicas {"200": {description: All, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Replica"}}}}}, default: *problem}
  /v1/replicas/{name}/{action}:
    post:
      operationId: steerReplica
      summary: Act on a replica, or on one of its tables or documents
      parameters:
        - {name: name, in: path, required: true, schema: *text}
        - {name: action, in: path, required: true, schema: {enum: [pause, resume, resync]}}
        - {name: only, in: query, schema: *text}
      responses: *replicas
  /iceberg/v1/config:
    get:
      operationId: getIcebergConfig
      summary: The endpoints that the Iceberg catalog has
      responses: &iceberg {"200": {description: As in the REST catalog of Apache Iceberg, content: {application/json: {}}}, default: {description: An error in the form that that catalog has, content: {application/json: {}}}}
  /iceberg/v1/namespaces:
    get:
      operationId: listIcebergNamespaces
      summary: The namespaces of Iceberg replicas
      responses: *iceberg
  /iceberg/v1/namespaces/{namespace}:
    get:
      operationId: getIcebergNamespace
      summary: One namespace
      parameters:
        - {name: namespace, in: path, required: true, schema: *text}
      responses: *iceberg
  /iceberg/v1/namespaces/{namespace}/tables:
    get:
      operationId: listIcebergTables
      summary: The Iceberg tables that the caller may read
      parameters:
        - {name: namespace, in: path, required: true, schema: *text}
      responses: *iceberg
  /iceberg/v1/namespaces/{namespace}/tables/{table}:
    get:
      operationId: getIcebergTable
      summary: The current metadata of an Iceberg table
      parameters:
        - {name: namespace, in: path, required: true, schema: *text}
        - {name: table, in: path, required: true, schema: *text}
      responses: *iceberg
  /v1/admin/signing-keys/{name}:
    get:
      operationId: getSigningKey
      summary: The secret that signs the calls of a webhook replica or an after
      parameters: [{name: name, in: path, required: true, schema: *text}]
      responses: {"200": {description: The secret, content: {application/json: {}}}, default: *problem}
  /v1/admin/test-alert:
    post:
      operationId: testAlerts
      summary: Send a message to each alert channel
      responses: {"200": {description: "Each channel's error, which is empty if it took the message", content: {application/json: {}}}, default: *problem}
  /hooks/{table}:
    post:
      operationId: postHook
      summary: Send a signed event, or an array of them
      security: []
      parameters:
        - {name: table, in: path, required: true, schema: *text}
        - {name: webhook-id, in: header, schema: *text}
        - {name: webhook-timestamp, in: header, schema: *text}
        - {name: webhook-signature, in: header, description: For Standard Webhooks. Other kinds of signature have headers of their own., schema: *text}
      requestBody: {required: true, content: {application/json: {schema: {oneOf: [{type: object}, {type: array, items: {type: object}}]}}}}
      responses:
        "200": {description: The events are durable, content: {application/json: {schema: {type: object, properties: {events: {type: integer}}}}}}
        default: *problem
  /v1/tables:
    get:
      operationId: listTables
      summary: The names of the tables that the caller may deliver files to
      responses: {"200": {description: The names, content: {application/json: {schema: {type: array, items: {type: string}}}}}, default: *problem}
  /v1/tables/{table}/files/{name}:
    put:
      operationId: putFile
      summary: Deliver one file
      parameters:
        - &table {name: table, in: path, required: true, schema: *text}
        - {name: name, in: path, required: true, schema: *text}
        - *wait
        - &dry_run {name: dry_run, in: query, schema: {type: boolean}}
        - &sender {name: sender, in: query, schema: *text}
        - &idempotency {name: Idempotency-Key, in: header, schema: *text}
      requestBody: {required: true, content: &binary {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses: &landed {"200": &delivery {$ref: "#/components/responses/Delivery"}, "202": *delivery, default: *problem}
  /v1/deliveries:
    post:
      operationId: postFiles
      summary: Deliver several files together
      parameters: [{name: table, in: query, schema: *text}, *wait, *dry_run, *sender, *idempotency]
      requestBody: {required: true, content: {multipart/form-data: {schema: {type: object, properties: {file: {type: array, items: {type: string, format: binary}}}}}}}
      responses: *landed
    get:
      operationId: listDeliveries
      summary: Deliveries, newest first
      parameters: [{name: status, in: query, schema: *text}, {name: open_rows, in: query, schema: {type: boolean}}, {name: before, in: query, schema: {type: integer}}, *limit]
      responses: {"200": {description: A page, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Delivery"}}}}}, default: *problem}
  /v1/deliveries/{id}:
    get: {operationId: getDelivery, summary: One delivery, parameters: &awaited [&id {$ref: "#/components/parameters/id"}, *wait], responses: &one {"200": *delivery, default: *problem}}
  /v1/deliveries/{id}/preview:
    get:
      operationId: previewDelivery
      summary: The first 20 rows that each file gives its table, under today's model
      parameters: [*id]
      responses: {"200": {description: The rows, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Preview"}}}}}, default: *problem}
  /v1/deliveries/{id}/release:
    post: {operationId: releaseDelivery, summary: Let a held delivery go on, parameters: *awaited, responses: *one}
  /v1/deliveries/{id}/discard:
    post: {operationId: discardDelivery, summary: Reject a held delivery, parameters: *awaited, responses: *one}
  /v1/deliveries/{id}/retry:
    post: {operationId: retryDelivery, summary: Take a rejected delivery in again, parameters: *awaited, responses: *one}
  /v1/deliveries/{id}/revert:
    post: {operationId: revertDelivery, summary: Undo a served delivery, parameters: *awaited, responses: *one}
  /v1/deliveries/{id}/dismiss:
    post: {operationId: dismissBadRows, summary: Close its open rows in quarantine, parameters: *awaited, responses: *one}
  /v1/deliveries/{id}/files/{number}:
    get:
      operationId: getOriginal
      summary: A file as it was received
      parameters: [*id, {name: number, in: path, required: true, schema: {type: integer, minimum: 1}}]
      responses: {"200": {description: The file, content: *binary}, default: *problem}
  /v1/deliveries/{id}/bad-rows:
    get:
      operationId: listBadRows
      summary: Its rows in quarantine
      parameters: [*id, {name: skip, in: query, schema: {type: integer}}, *limit]
      responses: &list {"200": {description: The list, content: {application/json: {schema: {type: array, items: {type: object}}}}}, default: *problem}
  /v1/deliveries/{id}/bad-rows/values:
    get:
      operationId: listBadValues
      summary: Those rows with their values, or the row that rejected it
      parameters: [*id, {name: skip, in: query, schema: {type: integer}}, *limit]
      responses: {"200": {description: A page, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/BadRow"}}}}}, default: *problem}
  /v1/deliveries/{id}/corrections/{table}:
    get:
      operationId: getCorrections
      summary: Those rows as a file to correct
      parameters: [*id, *table]
      responses: {"200": {description: The file, content: {text/csv: {schema: *text}}}, default: *problem}
  /v1/model:
    get:
      operationId: getModel
      summary: The model in force
      responses: &object {"200": &any {description: The answer, content: {application/json: {schema: {type: object}}}}, default: *problem}
    put:
      operationId: applyModel
      summary: Apply a model
      parameters: [*dry_run, {name: try, in: query, description: "With dry_run, try it on the stored data", schema: {type: boolean}}, {name: confirm, in: query, schema: {type: boolean}}, *wait]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {files: {type: array, items: {type: object, properties: {name: *text, text: *text}}}}}}}
      responses: *object
  /v1/models/{version}:
    get: {operationId: getModelChange, summary: How far an apply is, parameters: [{name: version, in: path, required: true, schema: {type: integer}}, *wait], responses: *object}
  /v1/jobs:
    get: {operationId: listJobs, summary: Running and recent jobs, parameters: [*limit], responses: *list}
    post:
      operationId: startJob
      summary: Rebuild or verify a document, verify a view, or scrub all files
      parameters: [*wait]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewJob"}}}}
      responses: *object
  /v1/jobs/{id}:
    get: {operationId: getJob, summary: One job, parameters: *awaited, responses: *object}
  /v1/jobs/{id}/cancel:
    post: {operationId: cancelJob, summary: Stop a rebuild or verify job, parameters: [*id], responses: *object}
  /v1/subjects/{subject}/show:
    post:
      operationId: showSubject
      summary: All that is held about one person
      parameters: [&subject {name: subject, in: path, required: true, schema: *text}, {name: html, in: query, schema: {type: boolean}}]
      requestBody: &people {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/People"}}}}
      responses: *object
  /v1/subjects/{subject}/preview:
    post: {operationId: previewErasure, summary: What erasing people would take, parameters: [*subject], requestBody: *people, responses: *object}
  /v1/subjects/{subject}/erase:
    post: {operationId: erasePeople, summary: Start to erase people for good, parameters: [*subject], requestBody: *people, responses: *object}
  /v1/subjects/{subject}/hold:
    post: {operationId: holdPeople, summary: Keep people from being erased, parameters: [*subject], requestBody: *people, responses: *list}
  /v1/subjects/{subject}/release:
    post: {operationId: releasePeople, summary: Lift holds, parameters: [*subject], requestBody: *people, responses: *list}
  /v1/holds:
    get: {operationId: listHolds, summary: The holds, responses: *list}
  /v1/erasures:
    get: {operationId: listErasures, summary: The latest receipts of erasures, parameters: [*limit], responses: *list}
  /v1/erasures/{id}:
    get: {operationId: getErasure, summary: The receipt of an erasure, parameters: *awaited, responses: *object}
  /v1/admin/tokens:
    get: {operationId: listTokens, summary: The tokens, responses: *list}
    post:
      operationId: createToken
      summary: Make a token
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewToken"}}}}
      responses: &created {"201": *any, default: *problem}
  /v1/admin/tokens/{token}:
    delete: {operationId: revokeToken, summary: Revoke a token by ID or name, parameters: [{name: token, in: path, required: true, schema: *text}], responses: *object}
  /v1/admin/health:
    get: {operationId: getHealth, summary: How the cluster stands, responses: *object}
  /v1/admin/activity:
    get:
      operationId: getActivity
      summary: Backlog and throughput for each minute of the last day that this node has seen
      responses: {"200": {description: Oldest first, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Minute"}}}}}, default: *problem}
  /v1/admin/safe-to-stop:
    get: {operationId: getSafeToStop, summary: Whether the cluster can do without this node, responses: *object}
  /v1/admin/doctor:
    post: {operationId: runDoctor, summary: Have every node check what it depends on, responses: *list}
  /v1/admin/nodes:
    get: {operationId: listNodes, summary: The members, responses: *list}
  /v1/admin/nodes/{node}:
    delete: {operationId: removeNode, summary: Remove a node, parameters: [&node {name: node, in: path, required: true, schema: *text}], responses: *object}
  /v1/admin/trust-clock:
    post: {operationId: trustClock, summary: Make the leader's clock the cluster's time, responses: *object}
  /v1/admin/nodes/{node}/drain:
    put: {operationId: drainNode, summary: Drain a node, parameters: [*node, *wait], responses: *object}
    delete: {operationId: undrainNode, summary: Give it work again, parameters: [*node], responses: *object}
  /v1/admin/join-tokens:
    post: {operationId: createJoinToken, summary: Make a join token, parameters: [{name: ttl_seconds, in: query, schema: {type: integer}}], responses: *created}
  /v1/admin/backup:
    get: {operationId: getBackup, summary: The state and the keys, responses: &bytes {"200": {description: The file, content: {"*/*": {}}}, default: *problem}}
  /v1/session:
    get:
      operationId: getSession
      summary: Who the caller is, and what they may do
      responses: {"200": &session {description: The session, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}, default: *problem}
    post:
      operationId: createSession
      summary: Get a pass that stands in for the token for 8 hours, or with link, for 15 minutes
      parameters: [{name: link, in: query, schema: {type: boolean}}]
      responses: {"201": *session, default: *problem}
    delete: {operationId: endSession, summary: "End the sign-in that the pass belongs to, on every node", responses: {"200": *session, default: *problem}}
  /sign-in:
    get: {operationId: getSignIn, summary: Whether there is an identity provider, security: [], responses: *object}
    post: {operationId: signIn, summary: Start or finish the console's sign-in at the provider, security: [], responses: *object}
  /:
    get: {operationId: getConsole, summary: The console, security: [], responses: *bytes}
  /assets/{file}:
    get: {operationId: getAsset, summary: A file of the console, security: [], parameters: [{name: file, in: path, required: true, schema: *text}], responses: *bytes}
  /healthz:
    get: {operationId: getAlive, summary: Whether the process serves, security: [], responses: {"200": *any}}
  /readyz:
    get:
      operationId: getReady
      summary: Whether the node can do its work
      security: []
      parameters: [{name: for, in: query, schema: {enum: [lookups]}}]
      responses: {"200": *any, "503": *any}
  /metrics:
    get: {operationId: getMetrics, summary: Metrics for Prometheus, security: [{}, {bearer: []}], responses: *bytes}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: This file. With a token, it also has typed lookups and searches for each document that the caller may read.
      security: [{}, {bearer: []}]
      parameters: [*numbers]
      responses: *bytes
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "A token of Dossier's, or of the site's identity provider"}
  parameters:
    document: {name: document, in: path, required: true, schema: *text}
    key: {name: key, in: path, required: true, description: One percent-encoded segment for each column of the key, schema: *text}
    id: {name: id, in: path, required: true, schema: {type: string, pattern: "^[0-9]+$"}}
    wait: {name: wait, in: query, description: Answer only once it is done, schema: {type: boolean}}
    as_of: {name: as_of, in: query, schema: *time}
    day: {name: "on", in: query, description: Only the nested rows that are valid on this day, schema: {type: string, format: date}}
    fields: {name: fields, in: query, description: "Paths to keep, with commas", schema: *text}
    numbers: {name: numbers, in: query, schema: {enum: [string]}}
  responses:
    Problem: {description: The cause and the remedy, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    Delivery: {description: The delivery, content: {application/json: {schema: {$ref: "#/components/schemas/Delivery"}}}}
  schemas:
    Problem: {type: object, properties: {type: *text, title: *text, status: &integer {type: integer}, detail: *text, id: *text, delivery: {$ref: "#/components/schemas/Delivery"}}}
    Delivery:
      type: object
      properties:
        id: *text
        status: {enum: [accepted, committed, served, duplicate, held, rejected, checked, reverting, reverted]}
        by: *text
        sender: *text
        source: *text
        dry_run: &flag {type: boolean}
        accepted_at: *time
        settled_at: *time
        retried_at: *time
        reverted_at: *time
        reverted_by: *text
        duplicate_of: *text
        corrects: {type: array, items: *text}
        original_held: *flag
        files: &objects {type: array, items: {type: object}}
        unwrapped: *objects
        rows: {type: object, additionalProperties: *integer}
        tables: {type: object}
        quarantine: {type: object, properties: {open: *integer, corrected: *integer, dismissed: *integer, corrected_by: {type: array, items: *text}, dismissed_by: *text}}
        error: {type: object}
    Documents: {type: object, properties: {documents: {type: array, items: {$ref: "#/components/schemas/Keyed"}}, next: *text}}
    Keyed: {type: object, properties: {key: *text, document: {type: object}, error: {$ref: "#/components/schemas/Problem"}}}
    Versions: {type: object, properties: {versions: {type: array, items: {$ref: "#/components/schemas/Version"}}, next: *time}}
    Version: {type: object, properties: {at: *time, removed: *flag, changed: &texts {type: array, items: *text}, deliveries: *texts, follows: *time}}
    Preview: {type: object, properties: {table: *text, file: *text, columns: *texts, rows: {type: array, items: {type: array, items: {}}}}}
    Difference: {type: object, properties: {changes: {type: array, items: {$ref: "#/components/schemas/Change"}}}}
    Change: {type: object, properties: {path: *text, keys: {type: array, items: {}}, before: {}, after: {}}}
    Query: {type: object, required: [query], properties: {query: *text, parameters: {type: array, items: {}}, as_of: *time}}
    ResultColumn: {type: object, properties: {name: *text, type: *text}}
    Entry:
      type: object
      properties: {name: *text, kind: {enum: [table, view, document]}, layer: *text, description: *text, key: *texts, find: *texts, find_paths: {type: object, additionalProperties: *text}, pii_parts: *texts, dated: *flag, columns: {type: array, items: {$ref: "#/components/schemas/EntryColumn"}}}
    EntryColumn: {type: object, properties: {name: *text, type: *text, pii: *flag, description: *text}}
    Edge: {type: object, properties: {from: {$ref: "#/components/schemas/Point"}, to: {$ref: "#/components/schemas/Point"}}}
    Point: {type: object, properties: {kind: {enum: [sender, source, table, view, document, replica]}, name: *text, column: *text, pii: *flag}}
    View: {type: object, properties: {name: *text, layer: *text, materialized: *flag, rows: *integer, refreshed_at: *time, current: *flag, lag_seconds: {type: number}, incremental: *flag, upkeep: *text, error: *text}}
    CheckResult:
      type: object
      properties: {relation: *text, name: *text, status: {enum: [pending, passed, failed]}, failing_rows: *integer, checked_at: *time, error: *text, sql: *text}
    SourceTable:
      type: object
      properties:
        <<: &flow {state: {enum: [starting, running, idle, failing, stopped, paused]}, node: *text, position: *text, lag_seconds: {type: number}, behind: *integer, moved_at: *time, next_at: *time, failures: *integer, error: *text}
        source: *text
        kind: *text
        table: *text
        from: *text
        late: *flag
        dead_letters: *integer
        new_dead_letters: *integer
        refused: *text
    Replica:
      type: object
      properties:
        <<: *flow
        name: *text
        kind: *text
        of: *text
        lagging: *flag
        batches: {type: array, items: {$ref: "#/components/schemas/Batch"}}
    Batch: {type: object, properties: {job: *text, status: {enum: [loaded, failed, unknown]}, at: *time, rows: *integer, error: *text}}
    Changes: {type: object, properties: {changes: {type: array, items: {$ref: "#/components/schemas/Changed"}}, cursor: *text, more: *flag}}
    Changed: {type: object, properties: {name: *text, key: *text, at: *time, removed: *flag, document: {type: object}, error: *text}}
    Steered: {type: object, properties: {tables: {type: array, items: {$ref: "#/components/schemas/SourceTable"}}, version: *integer}}
    People:
      type: object
      required: [keys]
      properties: {keys: {type: array, items: {type: array, items: *text}}, reason: *text, even_if_unknown: {type: boolean}}
    NewJob: {type: object, required: [kind], properties: {kind: {enum: [rebuild, verify, verify-view, scrub, expire]}, document: *text, view: *text, table: *text, give_up: {type: boolean}}}
    NewToken: {type: object, properties: {role: *text, sender: *text, name: *text, ttl_seconds: *integer}}
    Session: {type: object, properties: {name: *text, role: *text, may: {type: array, items: {enum: [administer, deliver, pii, read]}}, rules: *text, expires_at: *time, pass: *text}}
    Minute: {type: object, properties: {at: *time, rows: *integer, backlog: *integer, oldest_seconds: {type: number}}}
    BadRow: {type: object, properties: {detail: *text, file: *text, line: *integer, path: *text, column: *text, status: {enum: [open, corrected, dismissed, closed]}, corrected_by: *text, names: *texts, values: *texts, text: *text}}
