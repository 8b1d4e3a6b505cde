package api

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"
	"go.yaml.in/yaml/v3"

	"dossier/model"
	"dossier/model/access"
	"dossier/node/auth"
)

//go:embed openapi.yaml
var openAPI []byte

// getOpenAPI tells nothing of the model to a caller without a token.
// A wrong token is refused, since its bearer would otherwise generate a client without types.
func (s *Server) getOpenAPI(r *request) error {
	numbers := r.query("numbers")
	if numbers != "" && numbers != "string" {
		return problem(fasthttp.StatusBadRequest, "numbers may only be string; leave it out for JSON numbers")
	}
	text := openAPI
	if header := r.Request.Header.Peek("Authorization"); len(header) > 0 {
		caller, err := s.Auth.Identify(s.working, header, r.RemoteAddr(), auth.Latest)
		if err != nil {
			return err
		}
		if text, err = typedOpenAPI(caller.State.Visibility(), caller.Access, numbers != ""); err != nil {
			return err
		}
	}
	r.SetContentType("application/yaml")
	r.Response.Header.Set("Cache-Control", "private, no-cache")
	r.Response.SetBodyRaw(text)
	return nil
}

type members = map[string]any

// documentTypes adds a role's documents to the file. Their paths are instances of the general ones, so they need no routes.
type documentTypes struct {
	access.Visibility
	role *model.Access
	// quotesNumbers has each operation ask for numbers=string, since most generated clients would read a decimal as a float.
	quotesNumbers  bool
	paths, schemas members
}

func typedOpenAPI(visibility access.Visibility, role *model.Access, quotesNumbers bool) ([]byte, error) {
	var file members
	if err := yaml.Unmarshal(openAPI, &file); err != nil {
		return nil, err
	}
	t := documentTypes{visibility, role, quotesNumbers, file["paths"].(members), file["components"].(members)["schemas"].(members)}
	for _, d := range visibility.Active.Documents {
		if role.May(model.Read) && role.Reads(d.Name) {
			t.addDocument(d)
		}
	}
	return yaml.Marshal(file)
}

func reference(kind, name string) members {
	return members{"$ref": "#/components/" + kind + "/" + name}
}

var word = regexp.MustCompile(`[A-Za-z0-9]+`)

// newSchema reserves a name that generators can use for a class. It differs from all others by more than letter case, since some name files after it.
func (t documentTypes) newSchema(text string) string {
	var stem string
	for _, part := range word.FindAllString(text, -1) {
		stem += strings.ToUpper(part[:1]) + part[1:]
	}
	name := stem
	for number := 2; t.hasSchema(name); number++ {
		name = fmt.Sprint(stem, number)
	}
	t.schemas[name] = nil
	return name
}

func (t documentTypes) hasSchema(name string) bool {
	for other := range t.schemas {
		if strings.EqualFold(name, other) {
			return true
		}
	}
	return false
}

func (t documentTypes) masks(table *model.Table, c *model.Column) bool {
	return !t.role.PII && !t.Shows(table, c)
}

func (t documentTypes) masksPart(p *model.Place) bool {
	return !t.role.PII && p.Parent != nil && (access.RevealsPII(p, t.Shows) || t.masksPart(p.Parent))
}

func (t documentTypes) addDocument(d *model.Document) {
	name := t.addPlace(d.Root, d.Name+" document")
	if slices.ContainsFunc(d.KeyColumns, func(c *model.Column) bool { return t.masks(d.Root.Table, c) }) {
		return // the role may neither look it up nor search it
	}
	path, key := "/v1/documents/"+d.Name, []any{}
	for i, c := range d.KeyColumns {
		// The column's own name could be that of a query parameter, or have characters that a template cannot.
		parameter := "key"
		if len(d.KeyColumns) > 1 {
			parameter = fmt.Sprint("key", i+1)
		}
		path += "/{" + parameter + "}"
		key = append(key, members{"name": parameter, "in": "path", "required": true, "description": c.Name, "schema": members{"type": "string"}})
	}
	t.paths[path] = t.operation("get"+name, "One "+d.Name, name, key)

	keyed, page := t.newSchema(name+" keyed"), t.newSchema(name+" page")
	t.schemas[keyed] = objectOf(members{"key": members{"type": "string"}, "document": reference("schemas", name), "error": reference("schemas", "Problem")})
	t.schemas[page] = objectOf(members{"documents": members{"type": "array", "items": reference("schemas", keyed)}, "next": members{"type": "string"}})
	t.paths["/v1/documents/"+d.Name] = t.operation("find"+name+"s", "Each "+d.Name+" with one of the keys, or with these values", page, t.searchParameters(d))
}

func objectOf(properties members) members { return members{"type": "object", "properties": properties} }

func (t documentTypes) operation(id, summary, schema string, parameters []any) members {
	parameters = append(parameters, reference("parameters", "as_of"), reference("parameters", "day"), reference("parameters", "fields"))
	if t.quotesNumbers {
		always := members{"type": "string", "enum": []string{"string"}, "default": "string"}
		parameters = append(parameters, members{"name": "numbers", "in": "query", "required": true, "schema": always})
	}
	answer := members{"description": "As the caller's role sees it", "content": members{"application/json": members{"schema": reference("schemas", schema)}}}
	return members{"get": members{
		"operationId": id, "summary": summary, "parameters": parameters, "responses": members{"200": answer, "default": reference("responses", "Problem")},
	}}
}

func (t documentTypes) searchParameters(d *model.Document) (parameters []any) {
	add := func(name string, schema members) {
		parameters = append(parameters, members{"name": name, "in": "query", "schema": schema})
	}
	text := members{"type": "string"}
	add("key", members{"type": "array", "items": text})
	add("cursor", text)
	add("limit", members{"type": "integer"})
	for _, field := range d.Find {
		if place, c := d.At(field.Path); !t.masks(place.Table, c) && !t.masksPart(place) {
			for _, how := range []string{"", ".is", ".from", ".before"} {
				add(field.Name+how, text)
			}
		}
	}
	return parameters
}

// addPlace gives the name of the schema for a place's rows. No member is required, since `fields` leaves some out, and an old version may lack one.
func (t documentTypes) addPlace(p *model.Place, title string) string {
	name, properties := t.newSchema(title), members{}
	for _, c := range p.Shown {
		properties[c.Name] = described(t.valueSchema(c.Type), t.Active.Describe(c))
		if t.masks(p.Table, c) {
			properties[c.Name] = maskedSchema
		}
	}
	for _, child := range p.Nest {
		if t.masksPart(child) {
			properties[child.Name] = maskedSchema
			continue
		}
		row := reference("schemas", t.addPlace(child, name+" "+child.Name))
		properties[child.Name] = members{"oneOf": []any{row, members{"type": "null"}}}
		if child.Many {
			properties[child.Name] = members{"type": "array", "items": row}
		}
	}
	t.schemas[name] = described(objectOf(properties), p.Description)
	return name
}

var maskedSchema = members{"type": "null", "description": "PII, which this role may not see."}

func described(schema members, description string) members {
	if description != "" {
		schema["description"] = description
	}
	return schema
}

// valueSchema follows value.AppendJSON.
func (t documentTypes) valueSchema(of model.Type) members {
	nullable := func(kind, format string) members { return members{"type": []string{kind, "null"}, "format": format} }
	number := func(kind, format string) members {
		if t.quotesNumbers {
			kind = "string"
		}
		return nullable(kind, format)
	}
	switch of.Kind {
	case model.JSON:
		return members{}
	case model.Boolean:
		return members{"type": []string{"boolean", "null"}}
	case model.Bigint:
		return number("integer", "int64")
	case model.Decimal:
		return number("number", "decimal")
	case model.Double:
		if t.quotesNumbers {
			return nullable("string", "double")
		}
		return members{"type": []string{"number", "string", "null"}, "format": "double"} // NaN and the infinities are strings
	case model.Date:
		return nullable("string", "date")
	case model.Timestamp:
		return nullable("string", "date-time-local") // date-time would promise an offset
	case model.Timestamptz:
		return nullable("string", "date-time")
	}
	return members{"type": []string{"string", "null"}}
}
