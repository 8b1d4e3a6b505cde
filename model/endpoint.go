package model

// Secret names where each node finds a secret. The secret itself is never in a model.
type Secret struct {
	Env  string `json:"env,omitempty"`
	File string `json:"file,omitempty"`
}

func (s Secret) String() string {
	if s.File != "" {
		return "the file " + s.File
	}
	return "the environment variable " + s.Env
}

// Brokers is how to reach a Kafka cluster.
type Brokers struct {
	Addresses []string `json:"addresses,omitempty"`
	TLS       bool     `json:"tls,omitempty"`
	CAFile    string   `json:"ca_file,omitempty"`
	CertFile  string   `json:"cert_file,omitempty"`
	KeyFile   string   `json:"key_file,omitempty"`
	SASL      string   `json:"sasl,omitempty"`
	User      string   `json:"user,omitempty"`
	Password  Secret   `json:"password,omitzero"`
}

// Google is how to reach one of Google's services.
type Google struct {
	// CredentialsFile is a service account's key.
	CredentialsFile string `json:"credentials_file,omitempty"`
	Endpoint        string `json:"endpoint,omitempty"`
}

// Call is an HTTP endpoint. Its address is in URL, or in the secret Hidden if the address itself holds a key.
type Call struct {
	URL    string `json:"url,omitempty"`
	Hidden Secret `json:"hidden,omitzero"`
	CAFile string `json:"ca_file,omitempty"`
	// Key signs the calls.
	Key Secret `json:"key,omitzero"`
}

// IsSet reports whether it has an address.
func (c Call) IsSet() bool { return c.URL != "" || c.Hidden != Secret{} }
