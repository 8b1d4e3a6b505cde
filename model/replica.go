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

// The kinds of replica. All but BigQuery and Iceberg take the documents of one name.
const (
	ToBigQuery ReplicaKind = "bigquery"
	ToIceberg  ReplicaKind = "iceberg"
	ToWebhook  ReplicaKind = "webhook"
	ToKafka    ReplicaKind = "kafka"
	ToSearch   ReplicaKind = "search"
	ToS3       ReplicaKind = "s3"
)

// Replica is a copy of tables or documents in another system.
type Replica struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Destination
	Tables    []string `json:"tables,omitempty"`
	Documents []string `json:"documents,omitempty"`

	// These allow PII, undeclared columns and a source's raw records to leave the site.
	PII        bool `json:"pii,omitempty"`
	Undeclared bool `json:"undeclared,omitempty"`
	Raw        bool `json:"raw,omitempty"`
	// Role gives its documents that role's row filters.
	Role   Role     `json:"role,omitempty"`
	Fields []string `json:"fields,omitempty"`
	// When limits it to documents that have just come to meet all the conditions.
	When []Condition `json:"when,omitempty"`
	// Copy says that it starts with all the documents that exist, and not only with later changes.
	Copy bool `json:"copy,omitempty"`

	Schedule Schedule      `json:"schedule,omitzero"`
	MaxLag   time.Duration `json:"max_lag"`

	// Access is what it may see: its Role, or everything, with its own PII setting.
	Access *Access `json:"-"`

	DeclaredAt Location `json:"-"`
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

	Iceberg Iceberg `json:"iceberg,omitzero" since:"2"`
}

// Iceberg says where a replica's Iceberg tables are, and how much of their past they keep.
type Iceberg struct {
	// Path is a folder, or one in HDFS.
	Path      string `json:"path"`
	Namespace string `json:"namespace"`
	// Metastore, if set, is a Hive metastore in which the tables are registered.
	Metastore string `json:"metastore,omitempty"`
	// Keep is how long a snapshot stays after it has been replaced.
	Keep time.Duration `json:"keep"`
	// MonthEnds is how many are tagged and kept, or nil for all.
	MonthEnds *int `json:"month_ends,omitempty"`
}

// Condition holds for a value that is one of Values, or lies strictly between the bounds.
type Condition struct {
	Path   string   `json:"path"`
	Values []string `json:"values,omitempty"`
	Above  string   `json:"above,omitempty"`
	Below  string   `json:"below,omitempty"`
}

// Replica finds one by name, or returns nil.
func (m *Model) Replica(name string) *Replica {
	return first(m.Replicas, func(r *Replica) bool { return SameName(r.Name, name) })
}

// Sends reports whether a column of a table or view goes to the replica.
func (r *Replica) Sends(c *Column) bool {
	return !c.Drop && c.Carries != CarriesDeleted && (r.PII || !c.PII) && (r.Raw || c.Carries != CarriesState)
}

// Selects reports whether a document's path is among its fields.
func (r *Replica) Selects(path string) bool {
	return r.Fields == nil || slices.ContainsFunc(r.Fields, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
}

// SelectsAll reports whether it gets all of a document that those `fields` let out.
func (r *Replica) SelectsAll(fields []string) bool {
	return r.Fields == nil || (fields != nil && !slices.ContainsFunc(fields, func(field string) bool { return !r.Selects(field) }))
}

// Address identifies what the replica writes to, which no two may share. It is "" for a webhook or a topic, which can be shared.
func (r *Replica) Address() string {
	switch r.Kind {
	case ToBigQuery:
		return jsonText([]any{r.Google.Endpoint, r.Project, r.Dataset})
	case ToIceberg:
		return jsonText([]any{strings.TrimRight(r.Iceberg.Path, "/")})
	case ToSearch:
		return jsonText([]any{r.URL, r.Hidden, r.Index})
	case ToS3:
		return jsonText([]any{r.URL, r.Hidden, r.Bucket, r.Prefix, r.Documents})
	}
	return ""
}

// Exposes reports whether calling the address would send the replica's PII to another host without TLS.
func (r *Replica) Exposes(address string) bool {
	u, err := url.Parse(address)
	return r.PII && err == nil && u.Host != "" && u.Scheme != "https" && isRemote(u)
}

// ExposesToBrokers reports whether the replica would send PII to a Kafka broker on another host without TLS.
func (r *Replica) ExposesToBrokers() bool {
	return r.PII && !r.Brokers.TLS && slices.ContainsFunc(r.Brokers.Addresses, func(address string) bool { return isRemote(&url.URL{Host: address}) })
}

func isRemote(u *url.URL) bool {
	host, _ := netip.ParseAddr(u.Hostname())
	return !host.IsLoopback() && u.Hostname() != "localhost"
}

// IsScheduled reports whether the replica is loaded on a schedule, instead of getting each change as it comes.
func (r *Replica) IsScheduled() bool { return r.TakesTables() || r.Kind == ToS3 }

// TakesTables reports whether the replica can have tables, and documents of several names.
func (r *Replica) TakesTables() bool { return r.Kind == ToBigQuery || r.Kind == ToIceberg }
