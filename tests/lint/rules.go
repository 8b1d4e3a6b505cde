// Package lint has the house rules that golangci-lint applies through ruleguard.
package lint

import "github.com/quasilyte/go-ruleguard/dsl"

// HiddenStatement finds a change of state that sits in front of a condition, where a reader looks only for what the condition tests.
// Declarations are fine, and so is the assignment of an error that is tested at once.
func HiddenStatement(m dsl.Matcher) {
	m.Match(`if $first; $condition { $*_ }`, `if $first; $condition { $*_ } else { $*_ }`,
		`if $first; $condition { $*_ } else if $*_ { $*_ }`, `if $first; $condition { $*_ } else if $*_ { $*_ } else { $*_ }`).
		Where(!m["first"].Text.Matches(`^[\w, ]+:=`) && (!m["first"].Text.Matches(`^[^=]*\berr =`) || !m["condition"].Text.Matches(`^err [!=]= nil$`))).
		Report(`put this statement on a line of its own, before the if`).At(m["first"])
	m.Match(`switch $first; { $*_ }`, `switch $first; $_ { $*_ }`).
		Where(!m["first"].Text.Matches(`^[\w, ]+:=`)).
		Report(`put this statement on a line of its own, before the switch`).At(m["first"])
}
