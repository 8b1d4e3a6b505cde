package parse

import (
	"cmp"
	"regexp"

	"go.yaml.in/yaml/v3"

	"dossier/model"
	"dossier/model/check"
)

const defaultConnections = 2

// People copy the address of a spreadsheet, not its ID.
var spreadsheetLink = regexp.MustCompile(`^https://.*/d/([^/?#]+).*$`)

func (r *reader) source(e entry) *model.Source {
	s := &model.Source{Name: r.scalar(e.key), Connections: defaultConnections, DeclaredAt: r.position(e.key)}
	what := "source " + s.Name
	kinds := settings{}
	for kind, read := range map[model.SourceKind]func(*yaml.Node){
		model.Postgres: func(n *yaml.Node) { r.read(n, what, r.secret(settings{}, "url", &s.Secret)) },
		model.MongoDB: func(n *yaml.Node) {
			r.read(n, what, r.secret(settings{"database": r.text(&s.Database)}, "url", &s.Secret))
		},
		model.Kafka: func(n *yaml.Node) {
			r.brokers(n, what, &s.Kafka, settings{"signal_topic": r.text(&s.SignalTopic), "topic_prefix": r.text(&s.TopicPrefix)})
		},
		model.Spark: func(n *yaml.Node) {
			s.Spark = &model.SparkLogin{}
			login := settings{"user": r.text(&s.Spark.User), "driver": r.text(&s.Spark.Driver)}
			r.read(n, what, r.secret(r.secret(login, "password", &s.Spark.Password), "url", &s.Secret))
		},
		model.Sheets: func(n *yaml.Node) { r.google(n, what, &s.Google, settings{"spreadsheet": r.text(&s.Spreadsheet)}) },
		model.Webhook: func(n *yaml.Node) {
			signature := r.choice(&s.Signature, model.StandardSignature, model.StripeSignature, model.PlainSignature)
			r.read(n, what, r.secret(settings{"signature": signature, "header": r.text(&s.Header)}, "secret", &s.Secret))
			s.Signature = cmp.Or(s.Signature, model.StandardSignature)
		},
	} {
		kinds[string(kind)] = func(n *yaml.Node) { s.Kind = kind; read(n) }
	}
	r.oneOf(e, what, "postgres, spark, kafka, mongodb, sheets and webhook, as in `postgres: {url_env: PAS_URL}`",
		settings{
			"description": r.text(&s.Description), "connections": r.number(&s.Connections, 1, 100), "every": r.interval(&s.Every),
			"set": func(n *yaml.Node) { s.Set = r.set(n) },
		},
		kinds, func(known settings) { r.read(e.value, what, known) })
	s.Spreadsheet = spreadsheetLink.ReplaceAllString(s.Spreadsheet, "$1")
	return s
}

func (r *reader) sourceTable(n *yaml.Node, what string) *model.SourceTable {
	t := &model.SourceTable{Given: map[string]string{}, DeclaredAt: r.position(n)}
	if n.Kind == yaml.ScalarNode {
		t.SourceName = n.Value
		return t
	}
	known := settings{
		"source": r.text(&t.SourceName), "cursor": r.text(&t.Cursor), "overlap": r.period(&t.Overlap), "compare_keys_every": r.period(&t.CompareEvery),
		"decimals": r.choice(&t.Decimals, "string", "bytes"), "placeholder": r.text(&t.Placeholder), "expect_every": r.period(&t.ExpectEvery),
		"query": r.text(&t.Query),
	}
	// Which of these applies depends on the kind of source, which may be declared later. The check picks it from Given.
	for _, name := range []string{"table", "topic", "collection", "sheet"} {
		known[name] = r.text(new(string))
	}
	r.schedule(n, "`from` of "+what, &t.Schedule, known)
	quiet := &reader{problems: new(check.Problems)} // the first pass has reported any problem
	for _, e := range quiet.entries(n, what) {
		t.Given[e.key.Value] = e.value.Value
	}
	return t
}
