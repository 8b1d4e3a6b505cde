package plan

import "fmt"

// Reason says why a command is refused.
type Reason int

// The reasons.
const (
	NotFound Reason = iota + 1
	Conflict
	Invalid
	Outdated // the command was made too long ago; a fresh one may pass
)

// Refusal is a command's answer when it cannot be carried out. The command has changed nothing.
type Refusal struct {
	Reason Reason `json:"reason"`
	Detail string `json:"detail"`
}

func (r *Refusal) Error() string { return r.Detail }

// Refuse returns a *Refusal.
func Refuse(reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}
