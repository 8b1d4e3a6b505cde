package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// Connector is something that Dossier moves by itself: a table from its source, a table or document to a replica, or alerts to people.
type Connector struct {
	// Name is permanent, and Subject is for people.
	Name, Subject string
	// Flows of one Group can share a connection, of which they may have Connections at once.
	Group       string
	Connections int
	// Schedule is nil for one that runs all the time, or that is Passive: any node takes what is sent to it.
	Schedule *Schedule
	Passive  bool
	// CopiesFirst says that without a position it runs alone, so that its first copy holds no other up.
	CopiesFirst bool
	// Of stands for the settings that its position is good for, and Settings for all that it has.
	Of, Settings string

	// With a Replica or a Channel it leads out.
	Replica  *Replica
	Channel  *Channel
	Table    *Table
	Document *Document
}

// IsSource reports whether it leads in.
func (f *Connector) IsSource() bool { return f.Replica == nil && f.Channel == nil }

// Accumulates reports whether it leads to a receiver that keeps what it got before a new copy.
func (f *Connector) Accumulates() bool {
	return f != nil && f.Replica != nil && (f.Replica.Kind == ToWebhook || f.Replica.Kind == ToKafka)
}

// ConnectorOf is the name of a table's flow.
func ConnectorOf(table int) string { return "table " + strconv.Itoa(table) }

// Connector finds a flow by name, or returns nil.
func (m *Model) Connector(name string) *Connector { return m.connectors[name] }

func digest(parts ...any) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(JSONText(parts)))) }

func (m *Model) linkConnectors() {
	m.Connectors, m.connectors = nil, map[string]*Connector{}
	for _, t := range m.Tables {
		if t.From != nil {
			t.From.Source = m.Source(t.From.SourceName)
			m.Connectors = append(m.Connectors, t.connector())
		}
	}
	for _, r := range m.Replicas {
		m.linkReplica(r)
	}
	for _, c := range m.Channels {
		name := "alerts " + Fold(c.Name)
		m.Connectors = append(m.Connectors, &Connector{Name: name, Subject: "alert channel " + c.Name, Group: name, Settings: digest(c), Channel: c})
	}
	for _, f := range m.Connectors {
		m.connectors[f.Name] = f
	}
}

func (t *Table) connector() *Connector {
	from, u := t.From, t.From.Source
	f := &Connector{
		Name: ConnectorOf(t.ID), Subject: "table " + t.Name, Group: "source " + u.Name, Connections: u.Connections, Table: t,
		Passive: u.Kind == Webhook, CopiesFirst: u.Kind == MongoDB, Of: digest(u.Kind, u.Database, from.Object), Settings: digest(u, t),
	}
	// Only Kafka can tell by itself that it is another one.
	if u.Kind != Kafka {
		f.Of = digest(f.Of, Fold(u.Name), u.Secret)
	}
	// What was pulled for other columns lacks the new ones.
	if u.Kind.IsPulled() {
		read := []any{f.Of, u.Spreadsheet, from.Cursor, t.Key, t.Format}
		for _, c := range t.Columns {
			read = append(read, c.ID, c.Type, c.From, c.Drop, c.NullIf, c.Optional)
		}
		f.Schedule, f.Of = &from.Schedule, digest(read...)
	}
	return f
}

// They mostly wait for BigQuery.
const loadsAtOnce = 8

func (m *Model) linkReplica(r *Replica) {
	r.Access = (&Access{Name: Role("replica " + r.Name), Read: []string{Everything}})
	if r.Role != "" {
		r.Access = new(*m.Access(r.Role))
	}
	r.Access.PII = r.PII
	add := func(kind, name string, f Connector, of ...any) {
		f.Name, f.Subject, f.Group = fmt.Sprint("replica ", Fold(r.Name), " ", kind, " ", Fold(name)), kind+" "+name, "replica "+r.Name
		f.Replica, f.Connections, f.Of = r, loadsAtOnce, digest(r.Address(), r.Topic, of)
		if r.IsScheduled() {
			f.Schedule = &r.Schedule
		}
		f.Settings = digest(f.Of, r, f.Table)
		m.Connectors = append(m.Connectors, &f)
	}
	for _, t := range m.Relations() {
		if t.IsStored() && (ContainsName(r.Tables, t.Name) || ContainsName(r.Tables, Everything)) {
			add("table", t.Name, Connector{Table: t}, t.ID)
		}
	}
	for _, d := range m.Documents {
		if !slices.Contains(r.Documents, d.Name) && !slices.Contains(r.Documents, Everything) {
			continue
		} else if !r.Copy {
			add("document", d.Name, Connector{Document: d}, d.Name)
			continue
		}
		// A copy is made anew when what it may hold changes, since no document need change with that.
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

func JSONText(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
