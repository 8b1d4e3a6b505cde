package kerberos

import (
	"fmt"
	"slices"
	"strings"
)

// Protection is what happens to messages after the login. Its values are the bits of RFC 4752, from weakest to strongest.
type Protection byte

// Under Authentication messages go as they are, under Integrity they are signed, and under Privacy they are encrypted too.
const (
	Authentication Protection = 1 << iota
	Integrity
	Privacy
)

// protections has the name that Hadoop and HBase give each level, and then the one that SASL and Hive do.
var protections = map[Protection][]string{
	Authentication: {"authentication", "auth"},
	Integrity:      {"integrity", "auth-int"},
	Privacy:        {"privacy", "auth-conf"},
}

// String names each level whose bit is set.
func (p Protection) String() string {
	var names []string
	for level := Authentication; level <= Privacy; level <<= 1 {
		if p&level != 0 {
			names = append(names, protections[level][0])
		}
	}
	return strings.Join(names, " or ")
}

// ParseProtections reads a setting such as hadoop.rpc.protection: levels with commas between them, the preferred one first.
func ParseProtections(list string) (levels []Protection, err error) {
	for _, word := range strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " "))) {
		level := Authentication
		for level <= Privacy && !slices.Contains(protections[level], word) {
			level <<= 1
		}
		if level > Privacy {
			return nil, fmt.Errorf("%q is no level of protection; give authentication, integrity or privacy", word)
		}
		levels = append(levels, level)
	}
	return levels, nil
}

// choose takes the first wanted level that the server offers, or else the strongest that it offers above the weakest wanted one.
func choose(offered Protection, wanted []Protection) (Protection, error) {
	least := Authentication
	if len(wanted) > 0 {
		least = slices.Min(wanted)
	}
	for _, level := range slices.Concat(wanted, []Protection{Privacy, Integrity, Authentication}) {
		if level >= least && offered&level != 0 {
			return level, nil
		}
	}
	return 0, fmt.Errorf("%w: it offers %s, and this node's configuration asks for %s", ErrWeakProtection, offered, least)
}
