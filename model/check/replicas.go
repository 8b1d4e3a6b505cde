package check

import (
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/access"
)

// outputs checks all that leads out of the site, in a model that is linked.
func (c *checker) outputs() {
	replicas, afters, channels := map[string]model.Location{}, map[string]model.Location{}, map[string]model.Location{}
	for _, r := range c.model.Replicas {
		c.unique(replicas, "replica", r.Name, r.DeclaredAt)
		c.replica(r)
	}
	for _, a := range c.model.Hooks {
		c.unique(afters, "after", a.Name, a.DeclaredAt)
		c.after(a)
	}
	for _, channel := range c.model.Channels {
		c.unique(channels, "alert channel", channel.Name, channel.DeclaredAt)
	}
}

// stored requires each name to be a table or a materialised view.
func (c *checker) stored(names []string, at model.Location, what string) {
	for _, name := range names {
		if t := c.model.Relation(name); t == nil && name != model.Everything {
			c.Add(at, "%s: there is no table or view %q; %s", what, name, model.Suggest(name, c.model.RelationNames()))
		} else if t != nil && !t.IsStored() {
			c.Add(at, "%s: view %s needs `materialize: true`", what, t.Name)
		}
	}
}

func (c *checker) replica(r *model.Replica) {
	m, what := c.model, "replica "+r.Name
	switch {
	case !identifier.MatchString(r.Name):
		c.Add(r.DeclaredAt, "%s: its name starts with a letter and has up to 128 letters, digits, _ and -", what)
	case r.TakesTables() && len(r.Tables)+len(r.Documents) == 0:
		c.Add(r.DeclaredAt, `%s needs tables, documents or both; "*" stands for all`, what)
	case !r.TakesTables() && (len(r.Documents) != 1 || r.Documents[0] == model.Everything || r.Tables != nil):
		c.Add(r.DeclaredAt, "%s needs `document: NAME`; only BigQuery and Iceberg take tables, or several documents", what)
	case r.Kind != model.ToWebhook && r.Kind != model.ToKafka && (r.When != nil || !r.Copy):
		c.Add(r.DeclaredAt, "%s is a whole copy; `when` and `copy` are for a webhook or a topic", what)
	case !r.IsScheduled() && r.Schedule != (model.Schedule{}):
		c.Add(r.DeclaredAt, "%s gets each change as it comes; remove its schedule", what)
	case r.Undeclared && (!r.PII || r.Tables == nil):
		c.Add(r.DeclaredAt, "%s: undeclared columns are in tables, and may hold anything; it needs `tables` and `pii: true`", what)
	case r.Role != "" && r.Tables != nil:
		c.Add(r.DeclaredAt, "%s: a role filters documents only; for tables, replicate a materialised view with a WHERE", what)
	case r.Role != "" && !slices.Contains(m.RoleNames(), string(r.Role)):
		c.Add(r.DeclaredAt, "%s: there is no role %q; %s", what, r.Role, model.Suggest(string(r.Role), m.RoleNames()))
	case r.Role != "" && r.PII && !m.Access(r.Role).PII:
		c.Add(r.DeclaredAt, "%s: role %s may see no PII; remove `pii`, or choose another role", what, r.Role)
	case r.Exposes(r.URL) || r.Exposes(r.Google.Endpoint):
		c.Add(r.DeclaredAt, "%s would send PII over plain HTTP; use https://", what)
	case r.ExposesToBrokers():
		c.Add(r.DeclaredAt, "%s would send PII to Kafka in the clear; add `tls: true`", what)
	case slices.ContainsFunc(m.Replicas, func(other *model.Replica) bool {
		return other != r && r.Address() != "" && other.Address() == r.Address()
	}):
		c.Add(r.DeclaredAt, "%s would write over another replica; give each its own dataset, path, index or prefix", what)
	}
	c.stored(r.Tables, r.DeclaredAt, what)
	if r.Kind == model.ToIceberg {
		c.iceberg(r)
	}
	for _, name := range r.Documents {
		if name != model.Everything && m.Document(name) == nil {
			c.Add(r.DeclaredAt, "%s: there is no document %q; %s", what, name, model.Suggest(name, m.DocumentNames()))
		}
	}
	for _, connector := range m.Connectors {
		switch {
		case connector.Replica != r:
		case connector.Document != nil:
			c.replicated(r, connector.Document)
		case !r.PII && !(access.Visibility{Active: m}).ShowsRows(connector.Table):
			c.Add(r.DeclaredAt, "%s: view %s chooses its rows by PII; leave it out, or add `pii: true`", what, connector.Table.Name)
		case r.Raw && !r.PII && connector.Table.Carrier(model.CarriesState) != nil && connector.Table.Carrier(model.CarriesState).PII:
			c.Add(r.DeclaredAt, "%s: the raw records of table %s are PII; add `pii: true`, or remove `raw`", what, connector.Table.Name)
		}
	}
}

func (c *checker) iceberg(r *model.Replica) {
	what, subjects := "replica "+r.Name, map[string]string{}
	if slices.ContainsFunc(c.model.Replicas, func(other *model.Replica) bool { return other != r && other.Iceberg.Namespace == r.Iceberg.Namespace }) {
		c.Add(r.DeclaredAt, "%s shares namespace %s with another replica; give each its own", what, r.Iceberg.Namespace)
	}
	for _, connector := range c.model.Connectors {
		if connector.Replica != r {
			continue
		}
		name := connector.IcebergName()
		if other, taken := subjects[name]; taken {
			c.Add(r.DeclaredAt, "%s: %s and %s would both be called %s; put one in another replica", what, other, connector.Subject, name)
		} else if connector.Table != nil && !slices.ContainsFunc(connector.Table.Columns, r.Sends) {
			c.Add(r.DeclaredAt, "%s: all columns of %s are PII; leave it out, or add `pii: true`", what, connector.Subject)
		}
		subjects[name] = connector.Subject
	}
}

func (c *checker) replicated(r *model.Replica, d *model.Document) {
	what := "replica " + r.Name
	if !r.Access.Reads(d.Name) {
		c.Add(r.DeclaredAt, "%s: role %s may not read document %s", what, r.Role, d.Name)
	} else if !r.PII && slices.ContainsFunc(d.KeyColumns, func(c *model.Column) bool { return c.PII }) {
		c.Add(r.DeclaredAt, "%s: the key of document %s is PII; add `pii: true`, or give it another key", what, d.Name)
	}
	for _, path := range r.Fields {
		if place, _ := d.At(strings.Split(path, ".")); place == nil {
			c.Add(r.DeclaredAt, "%s: document %s has no field %q; %s", what, d.Name, path, model.Suggest(path, d.Paths()))
		}
	}
	for _, path := range d.Paths() {
		_, column := d.At(strings.Split(path, "."))
		if column != nil && r.Selects(path) && column.Carries == model.CarriesState && !r.Raw && (r.PII || !column.PII) {
			c.Add(r.DeclaredAt, "%s: %s in document %s is a raw record; add `raw: true`, or leave it out with `fields`", what, path, d.Name)
		}
	}
	for _, condition := range r.When {
		switch _, column := d.At(strings.Split(condition.Path, ".")); {
		case column == nil || column.Type.Kind == model.JSON:
			c.Add(r.DeclaredAt, "%s: when: document %s has no field %q to compare; %s", what, d.Name, condition.Path, model.Suggest(condition.Path, d.Paths()))
		case column.PII && !r.PII:
			c.Add(r.DeclaredAt, "%s: when: %s is PII, and a call would tell of it; add `pii: true`", what, condition.Path)
		default:
			c.condition(column, condition, r.DeclaredAt, what+": when")
		}
	}
}

func (c *checker) after(a *model.Hook) {
	what := "after " + a.Name
	switch r := c.model.Replica(a.Replica); {
	case len(a.Tables) == 0:
		c.Add(a.DeclaredAt, "%s needs `tables: [NAME]`", what)
	case (a.Command != "") == a.IsSet():
		c.Add(a.DeclaredAt, "%s needs either a `url` or a `command`", what)
	case a.Command != "" && !commandName.MatchString(a.Command):
		c.Add(a.DeclaredAt, "%s: a command is the name of a file in the nodes' --after-dir, without a path or arguments", what)
	case a.Replica == "":
	case r == nil || slices.ContainsFunc(a.Tables, func(name string) bool {
		return !model.ContainsName(r.Tables, name) && !model.ContainsName(r.Tables, model.Everything) && name != model.Everything
	}) || r.Tables == nil:
		c.Add(a.DeclaredAt, "%s: %q is not a replica that has these tables", what, a.Replica)
	}
	c.stored(a.Tables, a.DeclaredAt, what)
}
