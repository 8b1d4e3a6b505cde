package subject

import (
	_ "embed"
	"encoding/json"
	"html/template"
	"io"

	"dossier/client"
	"dossier/model/value"
)

//go:embed page.html
var page string

// WritePage writes what is held about a person as a page that can be sent to them.
func WritePage(out io.Writer, shown client.Subject) error {
	text := func(raw json.RawMessage) string {
		if string(raw) == "null" {
			return ""
		}
		return string(value.TextOf(raw))
	}
	return template.Must(template.New("").Funcs(template.FuncMap{"text": text}).Parse(page)).Execute(out, shown)
}
