package check

import (
	"fmt"
	"strings"

	"dossier/model"
)

// Problems lists everything wrong with a model, each entry starting with file and line.
type Problems []string

func (p Problems) Error() string { return strings.Join(p, "\n") }

func (p *Problems) Add(at model.Position, format string, args ...any) {
	*p = append(*p, at.String()+": "+fmt.Sprintf(format, args...))
}
