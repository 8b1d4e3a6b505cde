package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// Connector is something that Dossier moves by itself: a table from its source, a table or document to a replica, or alerts to people.
type Connector struct {
	// Name is its key in the state, and so must not change. Subject describes it in messages.
	Name, Subject string
	// Connectors of one Group have the same source or replica. Connections bounds how many assignments of a group run at once.
	Group       string
	Connections int
	// Schedule is nil if it runs all the time, or is Passive. A Passive one, a webhook source, is never assigned: any node takes its calls.
	Schedule *Schedule
	Passive  bool
	// CopiesFirst gives it an assignment of its own until it has a position, so that its long first copy does not hold up the others.
	CopiesFirst bool
	// PositionDigest is a digest of the settings under which a saved position is valid. When it changes, the connector starts over.
	// SettingsDigest is a digest of all its settings.
	PositionDigest, SettingsDigest string

	// An outgoing connector has a Replica or a Channel. Table or Document is what it moves.
	Replica  *Replica
	Channel  *Channel
	Table    *Table
	Document *Document
}

// IsSource reports whether the connector brings data in.
func (c *Connector) IsSource() bool { return c.Replica == nil && c.Channel == nil }

// Accumulates reports whether the receiver, a webhook or a topic, still has what it was sent before when a new copy starts.
func (c *Connector) Accumulates() bool {
	return c != nil && c.Replica != nil && (c.Replica.Kind == ToWebhook || c.Replica.Kind == ToKafka)
}

var notInHive = regexp.MustCompile(`[^a-z0-9_]`)

// HiveName gives a name the only characters that every version of Hive takes.
func HiveName(name string) string { return notInHive.ReplaceAllString(Fold(name), "_") }

// IcebergName is what a replica's table or document is called in a catalog.
func (c *Connector) IcebergName() string {
	if c.Table != nil {
		return HiveName(c.Table.Name)
	}
	return HiveName(c.Document.Name) + "_documents"
}

// ConnectorOf is the name of a source table's connector.
func ConnectorOf(table int) string { return "table " + strconv.Itoa(table) }

// Connector finds a connector by name, or returns nil.
func (m *Model) Connector(name string) *Connector { return m.connectors[name] }

// digest hashes the JSON of its parts. The state stores such digests, so changing their parts or order makes connectors start over.
func digest(parts ...any) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(jsonText(parts)))) }

func (m *Model) linkConnectors() {
	m.Connectors, m.connectors = nil, map[string]*Connector{}
	for _, t := range m.Tables {
		if t.From != nil {
			m.Connectors = append(m.Connectors, t.connector())
		}
	}
	for _, r := range m.Replicas {
		m.linkReplica(r)
	}
	for _, c := range m.Channels {
		name := "alerts " + Fold(c.Name)
		m.Connectors = append(m.Connectors, &Connector{Name: name, Subject: "alert channel " + c.Name, Group: name, SettingsDigest: digest(c), Channel: c})
	}
	for _, c := range m.Connectors {
		m.connectors[c.Name] = c
	}
}

func (t *Table) connector() *Connector {
	from, source := t.From, t.From.Source
	connector := &Connector{
		Name: ConnectorOf(t.ID), Subject: "table " + t.Name, Table: t,
		Group: "source " + source.Name, Connections: source.Connections,
		Passive: source.Kind == Webhook, CopiesFirst: source.Kind == MongoDB,
		PositionDigest: digest(source.Kind, source.Database, from.Object), SettingsDigest: digest(source, t),
	}
	// A Kafka reader notices by itself that it has reached another cluster. For the other kinds, a new name or secret may mean another server.
	if source.Kind != Kafka {
		connector.PositionDigest = digest(connector.PositionDigest, Fold(source.Name), source.Secret)
	}
	// A pull reads only the declared columns, so it must start over when they change.
	if source.Kind.IsPulled() {
		read := []any{connector.PositionDigest, source.Spreadsheet, from.Cursor, t.Key, t.Format}
		for _, c := range t.Columns {
			read = append(read, c.ID, c.Type, c.From, c.Drop, c.NullIf, c.Optional)
		}
		if source.Set != nil {
			read = append(read, source.Set)
		}
		if source.Spark != nil {
			read = append(read, source.Spark.User, from.Query)
		}
		connector.Schedule = &from.Schedule
		connector.PositionDigest = digest(read...)
	}
	return connector
}

// A replica's connectors mostly wait for the receiver, such as BigQuery, so many can run at once.
const replicaConnections = 8

func (m *Model) linkReplica(r *Replica) {
	r.Access = &Access{Name: Role("replica " + r.Name), Read: []string{Everything}}
	if r.Role != "" {
		r.Access = new(*m.Access(r.Role))
	}
	r.Access.PII = r.PII
	add := func(kind, name string, c Connector, of ...any) {
		c.Name = fmt.Sprint("replica ", Fold(r.Name), " ", kind, " ", Fold(name))
		// An Iceberg table has a past, which must come along when its table is renamed.
		if r.Kind == ToIceberg && c.Table != nil {
			c.Name = fmt.Sprint("replica ", Fold(r.Name), " ", ConnectorOf(c.Table.ID))
		}
		c.Subject = kind + " " + name
		c.Group, c.Connections = "replica "+r.Name, replicaConnections
		c.Replica = r
		c.PositionDigest = digest(r.Address(), r.Topic, of)
		if r.IsScheduled() {
			c.Schedule = &r.Schedule
		}
		c.SettingsDigest = digest(c.PositionDigest, r, c.Table)
		m.Connectors = append(m.Connectors, &c)
	}
	for _, t := range m.Relations() {
		if t.IsStored() && (ContainsName(r.Tables, t.Name) || ContainsName(r.Tables, Everything)) {
			add("table", t.Name, Connector{Table: t}, t.ID)
		}
	}
	for _, d := range m.Documents {
		if !slices.Contains(r.Documents, d.Name) && !slices.Contains(r.Documents, Everything) {
			continue
		}
		if !r.Copy {
			add("document", d.Name, Connector{Document: d}, d.Name)
			continue
		}
		// A copy starts over when what it may hold changes, because that gives no document a new version for the feed to carry.
		var types []string
		for _, p := range d.Places {
			for _, c := range p.Table.Stored {
				if r.Kind == ToSearch && slices.Contains(p.Shown, c) {
					types = append(types, p.Path+"."+c.Name+" "+c.Type.String())
				}
			}
		}
		add("document", d.Name, Connector{Document: d}, d.Name, r.Access.hiddenIn(d), types, r.Fields, r.Access.Rows, r.Access.Shared)
	}
}

func jsonText(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
