// Package setting has the settings of a session on the PostgreSQL port.
//
// Invariant: a setting that could change an answer is either honoured or refused. Only those that cannot are kept without effect.
package setting

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"dossier/query/sql/postgres/datum"
)

// Values is the settings at one time. With gives changed ones, so a copy can be kept to go back to.
type Values struct {
	Zone *time.Location
	// SearchPath has the schemas as they were named, whether they exist or not.
	SearchPath []string
	// AsOf is when the tables are read as of, or zero for now.
	AsOf time.Time
	// Timeout bounds each statement, unless it is zero.
	Timeout time.Duration

	// changed has the text of those that have been set, by their names in lower case.
	changed map[string]string
}

// Setting is one as SHOW gives it.
type Setting struct {
	Name, Value string
	// IsReported says that clients are told of each change.
	IsReported bool
}

// rule takes a new value into v, and gives the text that SHOW has for it.
type rule func(v *Values, text string) (string, error)

type definition struct {
	Setting
	// set is nil if it can only be read.
	set rule
}

func (d definition) isMadeUp() bool { return strings.Contains(d.Name, ".") && d.Name != asOf }

// Isolation is the name of the setting that lasts for one transaction, however it is set.
const Isolation = "transaction_isolation"

const defaultIsolation, asOf = "default_transaction_isolation", "dossier.as_of"

// ServerVersion is the release of PostgreSQL whose answers the port gives.
const ServerVersion = "15.0"

var definitions = slices.Concat([]definition{
	{Setting{"TimeZone", "UTC", true}, setZone},
	{Setting{"search_path", `"$user", public`, false}, setSearchPath},
	{Setting{asOf, "", false}, setAsOf},
	{Setting{"statement_timeout", "0", false}, setTimeout},
	{Setting{Isolation, "read committed", false}, setIsolation},
	{Setting{defaultIsolation, "read committed", false}, setIsolation},
	{Setting{"application_name", "", true}, keep},
	{Setting{"client_encoding", "UTF8", true}, only("UTF8", `utf-?8|unicode|sql_ascii`)},
	{Setting{"DateStyle", "ISO, MDY", true}, only("ISO, MDY", `iso|(iso, ?)?(mdy|us)`)},
	{Setting{"IntervalStyle", "postgres", true}, only("postgres", `postgres`)},
	{Setting{"standard_conforming_strings", "on", true}, only("on", `on|true|1`)},
	{Setting{"extra_float_digits", "1", false}, only("1", `[123]`)},
	{Setting{"array_nulls", "on", false}, only("on", `on|true|1`)},
	{Setting{"transform_null_equals", "off", false}, only("off", `off|false|0`)},
	{Setting{"quote_all_identifiers", "off", false}, only("off", `off|false|0`)},
	{Setting{"row_security", "on", false}, only("on", `on|true|1`)},
	{Setting{"role", "none", false}, only("none", `none`)},
	{Setting{"session_authorization", "", false}, only("", ``)},
	{Setting{"transaction_read_only", "on", false}, only("on", `.*`)},
	{Setting{"default_transaction_read_only", "on", false}, only("on", `.*`)},
	{Setting{"server_version", ServerVersion, true}, nil},
	{Setting{"server_version_num", "150000", false}, nil},
	{Setting{"server_encoding", "UTF8", true}, nil},
	{Setting{"integer_datetimes", "on", true}, nil},
	{Setting{"is_superuser", "off", true}, nil},
	{Setting{"lc_collate", "C", false}, nil},
	{Setting{"lc_ctype", "C.UTF-8", false}, nil},
	{Setting{"max_identifier_length", strconv.Itoa(datum.LongestName), false}, nil},
	{Setting{"max_index_keys", "32", false}, nil},
	{Setting{"block_size", "8192", false}, nil},
}, withoutEffect(`default_table_access_method=heap default_tablespace= default_statistics_target=100
	bytea_output=hex client_min_messages=notice enable_hashjoin=on enable_indexscan=on enable_mergejoin=on enable_nestloop=on
	enable_seqscan=on escape_string_warning=on geqo=on idle_in_transaction_session_timeout=0 idle_session_timeout=0 jit=off lock_timeout=0
	max_parallel_workers_per_gather=2 synchronize_seqscans=on synchronous_commit=on transaction_deferrable=off default_transaction_deferrable=off
	work_mem=4MB`))

// withoutEffect defines settings that tune PostgreSQL's own workings, and change no answer.
func withoutEffect(pairs string) (all []definition) {
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		all = append(all, definition{Setting{Name: name, Value: value}, keep})
	}
	return all
}

// Defaults are those of a session that has set nothing.
func Defaults() Values { return Values{Zone: time.UTC, SearchPath: []string{"$user", "public"}} }

// find takes a name with a dot as one that an application has made up, as PostgreSQL does.
func find(name string) (definition, error) {
	if i := slices.IndexFunc(definitions, func(d definition) bool { return strings.EqualFold(d.Name, name) }); i >= 0 {
		return definitions[i], nil
	} else if strings.Contains(name, ".") && !strings.HasPrefix(strings.ToLower(name), "dossier.") {
		return definition{Setting{Name: name}, keep}, nil
	}
	return definition{}, datum.Errorf(datum.NoObject, "Dossier has no setting %.64q; pg_settings lists those that it has", name)
}

// Get gives a setting's present value.
func (v Values) Get(name string) (Setting, error) {
	d, err := find(name)
	if text, isSet := v.changed[strings.ToLower(name)]; isSet {
		d.Value = text
	} else if d.isMadeUp() {
		err = datum.Errorf(datum.NoObject, "%.64q has not been set; set it first", name)
	}
	return d.Setting, err
}

// All lists the settings, other than those that applications have made up.
func (v Values) All() (all []Setting) {
	for _, d := range definitions {
		s, _ := v.Get(d.Name)
		all = append(all, s)
	}
	return all
}

// Reported yields the settings of which clients are told.
func (v Values) Reported() iter.Seq[Setting] {
	return func(yield func(Setting) bool) {
		for _, d := range definitions {
			if !d.IsReported {
				continue
			}
			if s, _ := v.Get(d.Name); !yield(s) {
				return
			}
		}
	}
}

// Taking gives the settings with one as it is in others.
func (v Values) Taking(name string, others Values) (Values, error) {
	s, _ := others.Get(name) // With refuses a name that is not known
	return v.With(name, s.Value)
}

// ForTransaction gives the settings with which a transaction begins.
func (v Values) ForTransaction() Values {
	level, _ := v.Get(defaultIsolation)
	return v.noting(Isolation, level.Value)
}

// ReadsOneCommit reports whether the isolation level has all queries of a transaction read the same data.
func (v Values) ReadsOneCommit() bool {
	return v.changed[Isolation] == "repeatable read" || v.changed[Isolation] == "serializable"
}

// With gives the settings with one changed.
func (v Values) With(name, text string) (Values, error) {
	const mostChanged, longestValue = 200, 4096
	d, err := find(name)
	switch {
	case err != nil:
		return v, err
	case d.set == nil:
		return v, datum.Errorf("55P02", "%s cannot be changed; leave it as it is", d.Name)
	case len(v.changed) > mostChanged || len(name)+len(text) > longestValue:
		return v, datum.Errorf(datum.TooManyOfAThing, "a session has at most %d settings of %d bytes; set fewer, or shorter ones", mostChanged, longestValue)
	}
	next := v
	if text, err = d.set(&next, text); err != nil {
		cause, _ := err.(*datum.Error) //nolint:errorlint // rules wrap nothing
		return v, datum.Errorf(cause.Code, "%s cannot be set so: %s", d.Name, cause.Message)
	}
	return next.noting(name, text), nil
}

func (v Values) noting(name, text string) Values {
	changed := map[string]string{}
	maps.Copy(changed, v.changed)
	changed[strings.ToLower(name)] = text
	v.changed = changed
	return v
}

func keep(_ *Values, text string) (string, error) { return text, nil }

// only takes the spellings of one value.
func only(value, spellings string) rule {
	form := regexp.MustCompile(`^(?i:` + spellings + `)$`)
	return func(_ *Values, text string) (string, error) {
		if !form.MatchString(strings.Trim(text, `' `)) {
			return "", datum.Errorf(datum.NotSupported, "Dossier supports only %s; set that, or leave it alone", value)
		}
		return value, nil
	}
}

var wholeHours = regexp.MustCompile(`^[+-]?(\d|1[0-5])$`)

func setZone(v *Values, text string) (_ string, err error) {
	// A bare number counts to the east, unlike every other offset in a zone's name.
	if hours, _ := strconv.Atoi(text); wholeHours.MatchString(text) {
		offset := func(hours int) string { return time.Unix(0, 0).In(time.FixedZone("", 3600*hours)).Format("-07") }
		text = "<" + offset(hours) + ">" + offset(-hours)
	}
	if v.Zone, err = datum.LoadZone(text); err != nil {
		return "", err
	}
	return v.Zone.String(), nil
}

func setSearchPath(v *Values, text string) (_ string, err error) {
	v.SearchPath = nil
	if strings.Trim(text, `" `) != "" {
		v.SearchPath, err = datum.SplitNames(text, ",")
	}
	return text, err
}

func setAsOf(v *Values, text string) (_ string, err error) {
	v.AsOf = time.Time{}
	if text == "" {
		return "", nil
	}
	v.AsOf, err = datum.ParseInstant(text, v.Zone)
	if err == nil && v.AsOf.IsZero() {
		err = datum.Errorf(datum.BadArgument, "nothing was loaded by then; give a later time")
	}
	return v.AsOf.Format(time.RFC3339Nano), err
}

var (
	duration  = regexp.MustCompile(`^(\d{1,9}) *(ms|s|min|h|)$`)
	timeUnits = map[string]time.Duration{"": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour}
)

func setTimeout(v *Values, text string) (string, error) {
	const longest = 24 * 24 * time.Hour
	m := duration.FindStringSubmatch(text)
	if m != nil {
		if count, _ := strconv.Atoi(m[1]); time.Duration(count) <= longest/timeUnits[m[2]] {
			v.Timeout = time.Duration(count) * timeUnits[m[2]]
			return text, nil
		}
	}
	return "", datum.Errorf(datum.BadArgument, "it is no duration of up to 24 days; write it like 30s or 5min")
}

func setIsolation(_ *Values, text string) (string, error) {
	level := strings.ToLower(text)
	if !slices.Contains([]string{"read uncommitted", "read committed", "repeatable read", "serializable"}, level) {
		return "", datum.Errorf(datum.BadArgument, "there is no such level; use read committed or repeatable read")
	}
	return level, nil
}
