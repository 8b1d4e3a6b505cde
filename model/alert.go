package model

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

	DeclaredAt Location `json:"-"`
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
