package model

// Audit is the table that records who has read PII, and who has changed access to it. It has only a history, and is part of every model.
var Audit = func() *Table {
	t := &Table{ID: -1, Name: "_audit", Mode: Append}
	for i, name := range []string{"at", "who", "token", "role", "address", "action", "object", "detail", "times"} {
		t.Columns = append(t.Columns, &Column{ID: i + 1, Name: name, Type: Type{Kind: Text}, PII: name == "detail"})
	}
	t.Column("at").Type.Kind, t.Column("times").Type.Kind = Timestamptz, Bigint
	t.link()
	return t
}()

// DeadLetters describes the events and rows from sources that could not be read.
// Each source table has its own, stored as the history of a table with these columns, under DeadLettersID.
var DeadLetters = func() *Table {
	t := &Table{ID: -3, Name: "_dead_letters", Mode: Append, Description: "The events and rows from sources that could not be read."}
	for i, name := range []string{"table_name", "delivery", "accepted_at", "position", "column_name", "reason", "event", "fingerprint"} {
		t.Columns = append(t.Columns, &Column{ID: i + 1, Name: name, Type: Type{Kind: Text}, PII: name == "event" || name == "fingerprint"})
	}
	t.Column("delivery").Type.Kind, t.Column("accepted_at").Type.Kind = Bigint, Timestamptz
	t.link()
	return t
}()

const deadLettersBelow = -10

// DeadLettersID is the table ID under which a table's dead letters are stored.
func DeadLettersID(table int) int { return deadLettersBelow - table }

// DeadLettersOf is the inverse of DeadLettersID. It returns any other ID unchanged.
func DeadLettersOf(id int) int {
	if id < deadLettersBelow {
		return deadLettersBelow - id
	}
	return id
}

// SystemPrefix starts the names of Dossier's own tables.
const SystemPrefix = "system."

// SystemMetrics is what a role must read, after the prefix, to get the metrics that name parts of the model. It is no table.
const SystemMetrics = "metrics"

// SystemTables are the names of Dossier's own tables, without the prefix.
var SystemTables = []string{"audit", "checks", "dead_letters", "deliveries", "jobs", "views"}
