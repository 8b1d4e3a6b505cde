package model

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// ReplicaKind says where a replica is.
type ReplicaKind string

// The kinds of replica. All but BigQuery take the documents of one name.
const (
	ToBigQuery ReplicaKind = "bigquery"
	ToWebhook  ReplicaKind = "webhook"
	ToKafka    ReplicaKind = "kafka"
	ToSearch   ReplicaKind = "search"
	ToS3       ReplicaKind = "s3"
)

// Replica is a copy that is kept in another system.
type Replica struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Destination
	Tables    []string `json:"tables,omitempty"`
	Documents []string `json:"documents,omitempty"`

	// What may leave the site.
	PII        bool `json:"pii,omitempty"`
	Undeclared bool `json:"undeclared,omitempty"`
	Raw        bool `json:"raw,omitempty"`
	// Role gives its documents that role's row filters.
	Role   Role     `json:"role,omitempty"`
	Fields []string `json:"fields,omitempty"`
	// When keeps it to documents that have just come to meet all the conditions.
	When []Condition `json:"when,omitempty"`
	Copy bool        `json:"copy,omitempty"`

	Schedule Schedule      `json:"schedule,omitzero"`
	MaxLag   time.Duration `json:"max_lag"`

	// Access is what it sees.
	Access *Access `json:"-"`

	DeclaredAt Position `json:"-"`
}

// Destination is where a replica is, and how to reach it. Each kind has its own fields.
type Destination struct {
	Kind ReplicaKind `json:"kind"`
	Call
	User     string `json:"user,omitempty"`
	Password Secret `json:"password,omitzero"`
	Index    string `json:"index,omitempty"`

	Brokers Brokers `json:"brokers,omitzero"`
	Topic   string  `json:"topic,omitempty"`

	Bucket string `json:"bucket,omitempty"`
	Prefix string `json:"prefix,omitempty"`

	Google  Google `json:"google,omitzero"`
	Project string `json:"project,omitempty"`
	Dataset string `json:"dataset,omitempty"`
	// Location is also a bucket's region.
	Location string `json:"location,omitempty"`
}

// Call is an address for HTTP. It is either written out, or Hidden since it holds a key.
type Call struct {
	URL    string `json:"url,omitempty"`
	Hidden Secret `json:"hidden,omitzero"`
	CAFile string `json:"ca_file,omitempty"`
	// Key signs the calls.
	Key Secret `json:"key,omitzero"`
}

// Condition holds if any value at a document's path is one of Values, or lies between the bounds.
type Condition struct {
	Path   string   `json:"path"`
	Values []string `json:"values,omitempty"`
	Above  string   `json:"above,omitempty"`
	Below  string   `json:"below,omitempty"`
}

// Replica finds one by name, or returns nil.
func (m *Model) Replica(name string) *Replica {
	return First(m.Replicas, func(r *Replica) bool { return SameName(r.Name, name) })
}

// Sends reports whether a column of a table or view goes to the replica.
func (r *Replica) Sends(c *Column) bool {
	return !c.Drop && c.Carries != CarriesDeleted && (r.PII || !c.PII) && (r.Raw || c.Carries != CarriesState)
}

// Where is its file and line.
func (r *Replica) Where() string { return r.DeclaredAt.String() }

// Selects reports whether a document's path is among its fields.
func (r *Replica) Selects(path string) bool {
	return r.Fields == nil || slices.ContainsFunc(r.Fields, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
}

// After is something to do when tables have new data: a call, or a command that the nodes allow.
type After struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Tables      []string `json:"tables"`
	// Replica, if set, is where the data must have arrived.
	Replica string `json:"replica,omitempty"`
	Call
	// Authorization is the whole header, if the call needs one.
	Authorization Secret `json:"authorization,omitzero"`
	Command       string `json:"command,omitempty"`
	// Every is the least time between two starts.
	Every   time.Duration `json:"every,omitempty"`
	Timeout time.Duration `json:"timeout"`
	Retries int           `json:"retries"`

	DeclaredAt Position `json:"-"`
}

// After finds one by name, or returns nil.
func (m *Model) After(name string) *After {
	return First(m.Afters, func(a *After) bool { return SameName(a.Name, name) })
}

// Follows reports whether the table or view is among its own.
func (a *After) Follows(t *Table) bool {
	return ContainsName(a.Tables, t.Name) || slices.Contains(a.Tables, Everything)
}

// AlertKind says what an alert is about.
type AlertKind string

// The kinds of alert.
const (
	DeliveryAlert    AlertKind = "delivery"
	JobAlert         AlertKind = "job"
	LateAlert        AlertKind = "late"
	SourceAlert      AlertKind = "source"
	DeadLettersAlert AlertKind = "dead_letters"
	CheckAlert       AlertKind = "check"
	ReplicaAlert     AlertKind = "replica"
	NodeAlert        AlertKind = "node"
	DamageAlert      AlertKind = "damage"
)

// Channel is a way to reach people: Slack's kind of webhook, or e-mail.
type Channel struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Site says in each message which installation it is from.
	Site  string      `json:"site,omitempty"`
	Only  []AlertKind `json:"only,omitempty"`
	Slack Call        `json:"slack,omitzero"`
	Mail  Mail        `json:"mail,omitzero"`

	DeclaredAt Position `json:"-"`
}

// Mail is an SMTP server, and who gets what it sends.
type Mail struct {
	Server string   `json:"server,omitempty"`
	From   string   `json:"from,omitempty"`
	To     []string `json:"to,omitempty"`
	// TLS is starttls, implicit or none.
	TLS      string `json:"tls,omitempty"`
	CAFile   string `json:"ca_file,omitempty"`
	User     string `json:"user,omitempty"`
	Password Secret `json:"password,omitzero"`
}

// Address is what no two replicas may share, or "".
func (r *Replica) Address() string {
	switch r.Kind {
	case ToBigQuery:
		return JSONText([]any{r.Google.Endpoint, r.Project, r.Dataset})
	case ToSearch:
		return JSONText([]any{r.URL, r.Hidden, r.Index})
	case ToS3:
		return JSONText([]any{r.URL, r.Hidden, r.Bucket, r.Prefix, r.Documents})
	}
	return ""
}

// Exposes reports whether its PII would leave the host in the clear on the way to an address.
func (r *Replica) Exposes(address string) bool {
	u, err := url.Parse(address)
	return r.PII && err == nil && u.Host != "" && u.Scheme != "https" && IsRemote(u)
}

func IsRemote(u *url.URL) bool {
	host, _ := netip.ParseAddr(u.Hostname())
	return !host.IsLoopback() && u.Hostname() != "localhost"
}

func (c Call) IsSet() bool { return c.URL != "" || c.Hidden != Secret{} }

func (r *Replica) IsScheduled() bool { return r.Kind == ToBigQuery || r.Kind == ToS3 }
