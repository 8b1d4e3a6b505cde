package check

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"golang.org/x/crypto/ssh"

	"dossier/model"
)

// A sender's name is also an SSH user's and a folder's.
var senderName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,63}$`)

func (c *checker) sender(s *model.Sender) {
	if !senderName.MatchString(s.Name) {
		c.Add(s.DeclaredAt, "sender %q: use up to 64 letters, digits, _, . and -", s.Name)
	}
	for _, text := range s.SSHKeys {
		if _, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(text)); err != nil || len(options)+len(rest) > 0 {
			c.Add(s.DeclaredAt, "sender %s: give each of ssh_keys as the one line of a .pub file, without options; "+
				"`ssh-keygen -i -f FILE` converts PuTTY's", s.Name)
		}
	}
	for _, text := range s.PGPKeys {
		if keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(text)); err != nil || len(keys) == 0 || keys[0].PrivateKey != nil {
			c.Add(s.DeclaredAt, "sender %s: give each of pgp_keys as `gpg --export --armor` prints it, after a `|`", s.Name)
		}
	}
	for _, pattern := range []string{s.Marker, s.Manifest} {
		if _, err := path.Match(pattern, ""); err != nil {
			c.Add(s.DeclaredAt, "sender %s: %q is not a pattern; use *, ? and [a-z]", s.Name, pattern)
		}
	}
	if len(s.Tables) == 0 {
		c.Add(s.DeclaredAt, "sender %s may deliver nothing; add `tables: [TABLE]`", s.Name)
	}
	unused, listed := maps.Clone(s.Set), map[string]model.Location{}
	for _, own := range s.Tables {
		t := c.model.Table(own.Table)
		if own.Number == 0 {
			c.unique(listed, "table", own.Table, own.DeclaredAt)
		}
		if t == nil {
			c.Add(own.DeclaredAt, "sender %s: there is no table %q; %s", s.Name, own.Table, model.Suggest(own.Table, c.model.TableNames()))
			continue
		}
		if t.From != nil && !isApartFromSource(s, t) {
			c.Add(own.DeclaredAt, "sender %s: table %s comes from source %s; to share it, have both `set` a column of its key, each to a value of its own",
				s.Name, t.Name, t.From.SourceName)
		}
		for _, name := range slices.Sorted(maps.Keys(own.From)) {
			if t.Column(name) == nil {
				c.column(t, name, own.DeclaredAt, "`from` of sender "+s.Name)
			}
		}
		maps.DeleteFunc(unused, func(name, _ string) bool { return t.Column(name) != nil })
		mappings, _ := c.model.Mappings(s.Name, t)
		c.mapping(mappings[own.Number], own.DeclaredAt, "table "+t.Name+" of sender "+s.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		c.Add(s.DeclaredAt, "sender %s sets %s, which none of its tables has; declare the column, or remove it from `set`", s.Name, name)
	}
}

// isApartFromSource reports whether no row of the sender can have the key of one from the table's source.
func isApartFromSource(s *model.Sender, t *model.Table) bool {
	if t.From.Source == nil {
		return true // that has been reported
	}
	return slices.ContainsFunc(t.Columns, func(c *model.Column) bool {
		own, other := s.Set[model.Fold(c.Name)], t.From.Source.Set[model.Fold(c.Name)]
		return own != "" && other != "" && own != other && (t.Mode == model.Append || model.ContainsName(t.Key, c.Name))
	})
}

// sharedReplace requires that no sender's file can replace another sender's rows.
func (c *checker) sharedReplace(t *model.Table) {
	senders := slices.DeleteFunc(slices.Clone(c.model.Senders), func(s *model.Sender) bool { return s.Table(t) == nil })
	for i, a := range senders {
		for _, b := range senders[:i] {
			apart := func(name string) bool {
				one, other := a.Set[model.Fold(name)], b.Set[model.Fold(name)]
				return one != "" && other != "" && one != other
			}
			if !slices.ContainsFunc(t.ReplaceBy, apart) {
				c.Add(t.DeclaredAt, "table %s: a file from sender %s would remove the rows of sender %s; "+
					"add `replace_by: [COLUMN]`, with a column that each sets to a value of its own",
					t.Name, a.Name, b.Name)
				return
			}
		}
	}
}
