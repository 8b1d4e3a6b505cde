package model

import (
	"cmp"
	"regexp"
	"time"
)

// SourceKind says what a source is.
type SourceKind string

// The kinds of source.
const (
	Postgres SourceKind = "postgres"
	Kafka    SourceKind = "kafka"
	MongoDB  SourceKind = "mongodb"
	Sheets   SourceKind = "sheets"
	Webhook  SourceKind = "webhook"
	Spark    SourceKind = "spark"
)

// SendsEvents reports whether its records are JSON events, and not rows.
func (k SourceKind) SendsEvents() bool { return k == Kafka || k == MongoDB || k == Webhook }

// IsPulled reports whether it is read on a schedule.
func (k SourceKind) IsPulled() bool { return k == Postgres || k == Sheets || k == Spark }

// The ways in which a webhook may be signed.
const (
	StandardSignature = "standard"
	StripeSignature   = "stripe"
	PlainSignature    = "hmac-sha256"
)

// Source is a database, stream or service that tables come from.
type Source struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitempty"`
	Kind        SourceKind `json:"kind"`
	// Secret is a database's URL, or a webhook's key.
	Secret      Secret `json:"secret,omitzero"`
	Connections int    `json:"connections"`
	// Every is for the tables that have no schedule of their own.
	Every time.Duration `json:"every,omitempty"`

	// Set is as a sender's.
	Set map[string]string `json:"set,omitempty" since:"2"`

	Database string `json:"database,omitempty"`

	Kafka       Brokers `json:"kafka,omitzero"`
	SignalTopic string  `json:"signal_topic,omitempty"`
	TopicPrefix string  `json:"topic_prefix,omitempty"`

	Spreadsheet string `json:"spreadsheet,omitempty"`
	Google      Google `json:"google,omitzero"`

	// Spark is set for every source of that kind, so that a cluster takes none before all its members know it.
	Spark *SparkLogin `json:"spark,omitempty" since:"2"`

	Signature string `json:"signature,omitempty"`
	Header    string `json:"header,omitempty"`

	DeclaredAt Location `json:"-"`
}

// SparkLogin is what Spark needs besides the URL to reach a database by JDBC. Without a URL, it reads from its own catalogs.
type SparkLogin struct {
	User     string `json:"user,omitempty"`
	Password Secret `json:"password,omitzero"`
	Driver   string `json:"driver,omitempty"`
}

// SourceTable is where in a source a table comes from, and when.
type SourceTable struct {
	SourceName string `json:"source"`
	// Object is the table, topic, collection or sheet.
	Object string `json:"object,omitempty"`
	// Query is SQL for Spark, which is read instead of Object.
	Query string `json:"query,omitempty" since:"2"`
	// Captured names the database table behind a Debezium topic, where the topic's name does not.
	Captured string `json:"captured,omitempty"`

	Schedule     Schedule      `json:"schedule,omitzero"`
	ExpectEvery  time.Duration `json:"expect_every,omitempty"`
	Cursor       string        `json:"cursor,omitempty"`
	Overlap      time.Duration `json:"overlap,omitempty"`
	CompareEvery time.Duration `json:"compare_every,omitempty"`

	// Decimals is "string" or "bytes", for events that have no schema to say.
	Decimals    string `json:"decimals,omitempty"`
	Placeholder string `json:"placeholder,omitempty"`

	Source *Source `json:"-"`

	Given      map[string]string `json:"-"` // the settings as written
	DeclaredAt Location          `json:"-"`
}

// Debezium names a topic after its connector's prefix, and the schema and name of the table.
var topicName = regexp.MustCompile(`^(.+)\.([^.]+\.[^.]+)$`)

// Signal gives the Debezium connector's topic prefix and the table's name, to ask for a snapshot with. It reports whether that is possible.
func (t *SourceTable) Signal() (prefix, captured string, known bool) {
	parts := append(topicName.FindStringSubmatch(t.Object), "", "", "")
	prefix, captured = cmp.Or(t.Source.TopicPrefix, parts[1]), cmp.Or(t.Captured, parts[2])
	return prefix, captured, t.Source.SignalTopic != "" && prefix != "" && captured != ""
}

// Carried is what Dossier fills a column of a source table with, instead of a field of the record.
type Carried string

// What columns may carry. Each is also the column's usual name.
const (
	CarriesID       Carried = "_id"
	CarriesState    Carried = "state"
	CarriesOp       Carried = "_op"
	CarriesSourceAt Carried = "_source_at"
	CarriesDeleted  Carried = "_deleted"
)

// Unsent is the placeholder that a stored record has for a value which its event left out.
const Unsent = "__debezium_unavailable_value"

// Carrier finds the stored column that carries something, or returns nil.
func (t *Table) Carrier(what Carried) *Column {
	return first(t.Stored, func(c *Column) bool { return c.Carries == what })
}

// Source finds a source by name, or returns nil.
func (m *Model) Source(name string) *Source {
	return first(m.Sources, func(s *Source) bool { return SameName(s.Name, name) })
}
