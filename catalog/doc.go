// Package catalog is what Dossier records about itself, as plain data: files, tables, deliveries, jobs, tasks and connectors.
// The planner changes these records, Raft replicates them, and workers read them. docs/architecture.md defines the terms.
//
//   - Its JSON is a stored format. A tag never changes, so some differ from their field's name.
//   - Each field that came after version 1 of the state has a `since` tag, so that older nodes never get it. See Restrict.
//   - Records refer to tables and columns by their permanent IDs, which outlast a rename.
//   - It does no I/O.
//
// To start reading, follow a Delivery: its Parts become a Table's History, then Runs and a Change, which a Build turns into documents.
// Each step is a Job, whose Tasks each give a Result.
package catalog
