package parse

import (
	"cmp"
	"net"
	"net/mail"
	"path"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

const (
	defaultLoadEvery = 5 * time.Minute
	defaultKeep      = 24 * time.Hour
	defaultMaxLag    = 15 * time.Minute
	defaultTimeout   = time.Hour
	defaultRetries   = 5
)

var (
	projectName = regexp.MustCompile(`^[a-z0-9][a-z0-9:.-]{0,127}$`)
	datasetName = regexp.MustCompile(`^\w{1,1000}$`)
	namespace   = regexp.MustCompile(`^[a-z0-9_]{1,128}$`)
	// Readers disagree on whether a path is percent-encoded, so it may have no character for which that matters.
	warehousePath = regexp.MustCompile(`^(hdfs://[\w.@:-]+)?((?:/[\w.=+@-]+)+)/?$`)
	metastoreURL  = regexp.MustCompile(`^thrift://[\w.-]+:\d+(,thrift://[\w.-]+:\d+)*$`)
	indexName     = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,63}$`)
)

func (r *reader) destinations(d *model.Destination, what string) settings {
	needs := func(n *yaml.Node, met bool, text string) {
		if !met {
			r.fail(n, "%s needs %s", what, text)
		}
	}
	return settings{
		string(model.ToWebhook): func(n *yaml.Node) {
			d.Kind = model.ToWebhook
			r.read(n, what, r.secret(r.call(settings{}, &d.Call), "secret", &d.Key))
			needs(n, d.IsSet(), "url, url_env or url_file")
		},
		string(model.ToKafka): func(n *yaml.Node) {
			d.Kind = model.ToKafka
			r.brokers(n, what, &d.Brokers, settings{"topic": r.text(&d.Topic)})
			needs(n, d.Topic != "", "a topic")
		},
		string(model.ToSearch): func(n *yaml.Node) {
			d.Kind = model.ToSearch
			r.read(n, what, r.secret(r.call(settings{"index": r.text(&d.Index), "user": r.text(&d.User)}, &d.Call), "password", &d.Password))
			needs(n, d.IsSet() && indexName.MatchString(d.Index), "a url, and an index of small letters, digits, _, . and -")
		},
		string(model.ToS3): func(n *yaml.Node) {
			d.Kind = model.ToS3
			known := settings{"bucket": r.text(&d.Bucket), "prefix": r.text(&d.Prefix), "region": r.text(&d.Location), "access_key": r.text(&d.User)}
			r.read(n, what, r.secret(r.call(known, &d.Call), "secret_key", &d.Password))
			d.Prefix = strings.Trim(d.Prefix, "/")
			needs(n, d.IsSet() && d.Bucket != "" && d.User != "" && d.Password != model.Secret{},
				"url, bucket, access_key, and secret_key_env or secret_key_file")
		},
		string(model.ToIceberg): func(n *yaml.Node) {
			d.Kind = model.ToIceberg
			to := &d.Iceberg
			r.read(n, what, settings{
				"path": r.text(&to.Path), "namespace": r.text(&to.Namespace), "metastore": r.text(&to.Metastore), "keep": r.period(&to.Keep),
				"month_ends": func(n *yaml.Node) {
					to.MonthEnds = new(int)
					r.number(to.MonthEnds, 0, 1200)(n)
				},
			})
			parts := warehousePath.FindStringSubmatch(to.Path)
			isPlain := parts != nil && path.Clean(parts[2]) == parts[2]
			needs(n, isPlain, "a path such as /srv/warehouse or hdfs://NAMENODE/warehouse, of letters, digits and _.=+@-")
			needs(n, namespace.MatchString(to.Namespace), "a namespace of small letters, digits and _")
			needs(n, to.Metastore == "" || metastoreURL.MatchString(to.Metastore), "its metastore as thrift://HOST:PORT, or several with commas between them")
			to.Path, to.Keep = strings.TrimSuffix(to.Path, "/"), cmp.Or(to.Keep, defaultKeep)
		},
		string(model.ToBigQuery): func(n *yaml.Node) {
			d.Kind = model.ToBigQuery
			r.google(n, what, &d.Google, settings{"project": r.text(&d.Project), "dataset": r.text(&d.Dataset), "location": r.text(&d.Location)})
			needs(n, projectName.MatchString(d.Project) && datasetName.MatchString(d.Dataset), "a project's ID, and a dataset of letters, digits and _")
		},
	}
}

func (r *reader) replica(e entry) *model.Replica {
	replica := &model.Replica{Name: r.scalar(e.key), DeclaredAt: r.position(e.key)}
	what := "replica " + replica.Name
	var copies *bool
	r.oneOf(e, what, "bigquery, iceberg, webhook, kafka, search and s3", settings{
		"description": r.text(&replica.Description),
		"tables":      r.list(&replica.Tables), "document": r.list(&replica.Documents), "documents": r.list(&replica.Documents),
		"pii": r.flag(&replica.PII), "undeclared": r.flag(&replica.Undeclared), "raw": r.flag(&replica.Raw),
		"role": r.text((*string)(&replica.Role)), "fields": r.list(&replica.Fields), "when": r.conditions("when", &replica.When),
		"copy": r.optionalFlag(&copies), "max_lag": r.period(&replica.MaxLag),
	}, r.destinations(&replica.Destination, what), func(known settings) { r.schedule(e.value, what, &replica.Schedule, known) })
	// With `when` there is no first copy by default, since that would call the receiver for every document that meets the condition already.
	replica.Copy = *cmp.Or(copies, new(replica.When == nil))
	replica.MaxLag = cmp.Or(replica.MaxLag, defaultMaxLag)
	if replica.IsScheduled() && replica.Schedule.Cron == "" {
		replica.Schedule.Every = cmp.Or(replica.Schedule.Every, defaultLoadEvery)
	}
	return replica
}

func (r *reader) conditions(setting string, into *[]model.Condition) func(*yaml.Node) {
	return func(n *yaml.Node) {
		for _, e := range r.entries(n, setting) {
			c := model.Condition{Path: r.scalar(e.key)}
			if e.value.Kind == yaml.MappingNode {
				r.read(e.value, "the condition on "+c.Path, settings{"above": r.text(&c.Above), "below": r.text(&c.Below)})
			} else {
				for _, item := range items(e.value) {
					c.Values = append(c.Values, "")
					r.text(&c.Values[len(c.Values)-1])(item)
				}
			}
			*into = append(*into, c)
			if len(c.Values)+len(c.Above)+len(c.Below) == 0 {
				r.fail(e.key, "%s: give %s a value, a list of them, or {above: …, below: …}", setting, c.Path)
			}
		}
	}
}

func (r *reader) after(e entry) *model.Hook {
	a := &model.Hook{Name: r.scalar(e.key), Timeout: defaultTimeout, Retries: defaultRetries, DeclaredAt: r.position(e.key)}
	r.read(e.value, "after "+a.Name, r.secret(r.secret(r.call(settings{
		"description": r.text(&a.Description), "tables": r.list(&a.Tables), "replica": r.text(&a.Replica), "command": r.text(&a.Command),
		"every": r.period(&a.Every), "timeout": r.period(&a.Timeout), "retries": r.number(&a.Retries, 0, 100),
	}, &a.Call), "secret", &a.Key), "authorization", &a.Authorization))
	return a
}

func (r *reader) channel(e entry) *model.Channel {
	c := &model.Channel{Name: r.scalar(e.key), DeclaredAt: r.position(e.key)}
	what := "alert channel " + c.Name
	r.oneOf(e, what, "slack and email", settings{
		"description": r.text(&c.Description), "site": r.text(&c.Site),
		"only": func(n *yaml.Node) {
			for _, item := range items(n) {
				var kind string
				r.choice(&kind, "delivery", "job", "late", "source", "dead_letters", "check", "replica", "node", "damage")(item)
				c.Only = append(c.Only, model.AlertKind(kind))
			}
		},
	}, settings{
		"slack": func(n *yaml.Node) {
			r.read(n, what, r.secret(settings{"ca_file": r.text(&c.Slack.CAFile)}, "url", &c.Slack.Hidden))
			if !c.Slack.IsSet() {
				r.fail(n, "%s needs url_env or url_file", what)
			}
		},
		"email": func(n *yaml.Node) { r.mail(n, what, &c.Mail) },
	}, func(known settings) { r.read(e.value, what, known) })
	return c
}

func (r *reader) mail(n *yaml.Node, what string, m *model.Mail) {
	r.read(n, what, r.secret(settings{
		"server": r.text(&m.Server), "from": r.text(&m.From), "to": r.list(&m.To), "user": r.text(&m.User),
		"tls": r.choice(&m.TLS, "starttls", "implicit", "none"), "ca_file": r.text(&m.CAFile),
	}, "password", &m.Password))
	_, port, err := net.SplitHostPort(m.Server)
	if err != nil || len(m.To) == 0 {
		r.fail(n, "%s needs `server: HOST:PORT`, from and to", what)
	} else if (m.User == "") != (m.Password == model.Secret{}) {
		r.fail(n, "%s: user and password_env or password_file go together", what)
	}
	if port == "465" {
		m.TLS = cmp.Or(m.TLS, "implicit")
	}
	for _, address := range append([]string{m.From}, m.To...) {
		if _, err := mail.ParseAddress(address); err != nil {
			r.fail(n, "%s: %q is not an e-mail address", what, address)
		}
	}
}
