package parse

import (
	"net/url"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// secret adds the settings NAME_env and NAME_file, and makes NAME itself a problem, since that would put the secret in the model.
func (r *reader) secret(known settings, name string, into *model.Secret) settings {
	known[name+"_env"] = func(n *yaml.Node) {
		*into = model.Secret{Env: r.scalar(n)}
		if !variableName.MatchString(into.Env) {
			r.fail(n, "%s_env takes the name of an environment variable, and not its value", name)
		}
	}
	known[name+"_file"] = func(n *yaml.Node) {
		*into = model.Secret{File: r.scalar(n)}
		if !strings.HasPrefix(into.File, "/") {
			r.fail(n, "%s_file takes the whole path of a file on the nodes", name)
		}
	}
	known[name] = func(n *yaml.Node) {
		r.fail(n, "a model holds no secrets; name an environment variable with %s_env, or a file with %[1]s_file", name)
	}
	return known
}

func (r *reader) brokers(n *yaml.Node, what string, b *model.Brokers, more settings) {
	var encrypts *bool
	more["brokers"], more["tls"], more["user"] = r.list(&b.Addresses), r.optionalFlag(&encrypts), r.text(&b.User)
	more["ca_file"], more["cert_file"], more["key_file"] = r.text(&b.CAFile), r.text(&b.CertFile), r.text(&b.KeyFile)
	more["sasl"] = r.choice(&b.SASL, "plain", "scram-sha-256", "scram-sha-512")
	r.read(n, what, r.secret(more, "password", &b.Password))
	// A password goes out in the clear only where the model says so.
	b.TLS = b.CAFile != "" || b.CertFile != "" || b.SASL != ""
	if encrypts != nil {
		b.TLS = *encrypts
	}
	switch {
	case len(b.Addresses) == 0:
		r.fail(n, "%s needs `brokers: [HOST:PORT]`", what)
	case (b.CertFile == "") != (b.KeyFile == ""):
		r.fail(n, "%s: cert_file and key_file go together", what)
	case (b.SASL == "") != (b.User == "") || (b.SASL == "") != (b.Password == model.Secret{}):
		r.fail(n, "%s: sasl, user and password_env or password_file go together", what)
	}
}

func (r *reader) google(n *yaml.Node, what string, g *model.Google, more settings) {
	more["credentials_file"], more["endpoint"] = r.text(&g.CredentialsFile), r.text(&g.Endpoint)
	r.read(n, what, more)
	if !strings.HasPrefix(g.CredentialsFile, "/") {
		r.fail(n, "%s needs credentials_file, the whole path of a service account's key on the nodes", what)
	}
}

// call adds the settings of an address.
func (r *reader) call(known settings, c *model.Call) settings {
	r.secret(known, "url", &c.Hidden)
	known["ca_file"] = r.text(&c.CAFile)
	known["url"] = func(n *yaml.Node) {
		c.URL = r.scalar(n)
		if u, err := url.Parse(c.URL); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
			r.fail(n, "url starts with https:// or http://, and then a host")
		} else if u.User != nil {
			r.fail(n, "a model holds no secrets; name the URL with url_env or url_file")
		}
	}
	return known
}
