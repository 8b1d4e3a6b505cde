//go:build services

package dialect

import "strings"

// The generator's grammar. In a form, <kind> stands for an expression of that kind, and «a¦b» for one of some texts.
// Forms have a semicolon and a space between them.

func split(text string) (forms []string) {
	for line := range strings.Lines(text) {
		for form := range strings.SplitSeq(strings.TrimSpace(line), "; ") {
			if form != "" {
				forms = append(forms, form)
			}
		}
	}
	return forms
}

var literals = map[string][]string{
	"small": split(`0; 1; 2; 3; 5; (-1); (-2); 12`),
	"int":   split(`0; 1; 2; 7; (-3); 12; 100; 365; 3::smallint; 2::bigint; 30000::smallint; 2147483647; 3000000000; null::int`),
	"num": split(
		`0.0; 0.5; 2.5; (-1.5); 1.005; 12.0; 100.00; 0.001; 3.14159; 1e3; 99999.99; 0.333333333333333333333; 123456789012345678901.5; null::numeric`,
	),
	"float": split(`0::float8; 0.5::float8; 2.5::float8; (-1.5)::float8; 0.1::float8; 1e10::float8; 3::float8; 1.1::real; null::float8`),
	"text": split(`''::text; 'a'::text; 'ab'::text; ' '::text; 'In Force'::text; 'é'::text; ','::text; '12'::text; 'a%'::text; 'x''y'::text
		'lapsed'::varchar; 'ab'::char(4); null::text`),
	"bool": split(`true; false; null::boolean`),
	"date": split(`date '2026-01-31'; date '2024-02-29'; date '2026-03-29'; date '2000-01-01'; date '1945-05-08'; '2026-12-31'::date; null::date`),
	"ts":   split(`timestamp '2026-01-31 10:00'; timestamp '2026-10-25 01:30:00.25'; timestamp '2026-03-08 02:30'; timestamp '1999-12-31 23:59:59.5'`),
	"tstz": split(`timestamptz '2026-03-28 12:00Z'; timestamptz '2026-10-25 00:30+00'; timestamptz '2026-07-01 08:00'; timestamptz '2026-01-31 23:30-05'`),
	"span": split(`interval '1 day'; interval '1 month'; interval '-90 minutes'; interval '1 year 2 months'; interval '36 hours'; interval '1 day -1 hour'
		interval '0.5 seconds'; interval '2 weeks'; interval '3' day; null::interval`),
	"json":  split(`'{"a": 1, "b": [1, 2]}'::json; '[]'::json; '{"b":1.50,"a":"x","a":"y"}'::jsonb::json; 'null'::json`),
	"ints":  split(`array[1, 2, 3]; '{7,null,0}'::int[]; '{}'::int[]; null::int[]`),
	"texts": split(`array['a', 'lapsed']; '{"in force",NULL,""}'::text[]`),
}

// Each kind has these forms, with <same> for itself.
var (
	choices = split(`case when <bool> then <same> else <same> end; case when <bool> then <same> end; coalesce(<same>, <same>)
		case <int> when 0 then <same> when 7 then <same> else <same> end`)
	orderedChoices = split(`nullif(<same>, <same>); greatest(<same>, <same>); least(<same>, <same>, <same>)`)
	orderedKinds   = []string{"int", "num", "float", "text", "date", "ts", "tstz", "span"}
)

const (
	dayFields   = `«year¦month¦day¦quarter¦week¦dow¦isodow¦doy¦isoyear¦decade¦century¦millennium¦epoch»`
	clockFields = `«hour¦minute¦second¦milliseconds¦microseconds¦epoch»`
	units       = `'«year¦quarter¦month¦week¦day¦hour¦minute¦second¦decade¦century»'`
	zones       = `'«UTC¦Europe/London¦America/New_York¦Asia/Kolkata¦EST¦+02¦CET»'`
	comparison  = `«=¦<>¦<¦<=¦>¦>=»`
	patterns    = `'«a¦^[a-z]+$¦\d+¦o.*e¦(in|la)¦\s¦[[:upper:]]¦e$¦(\w+) (\w+)¦,+»'`
)

var forms = map[string][]string{
	"small": split(`(<int> % 5)::int; length(<text>); <small>`),
	"int": split(`(<int> «+¦-¦*¦/¦/¦%» <int>); (- <int>); abs(<int>); mod(<int>, <int>); (<int> «&¦|¦#» <int>); <num>::«int¦bigint»; <float>::bigint
		<bool>::int; «length¦octet_length¦ascii»(<text>); strpos(<text>, <text>); position(<text> in <text>); (<date> - <date>); <int>::text::bigint
		«array_length¦array_upper¦array_lower»(<ints>, 1); cardinality(<texts>); (<ints>)[<small>]; array_position(<ints>, <small>); <small>
		width_bucket(<num>, 0, 500, 7); (<int> >> 2); (select count(*) from claim z where z.id ` + comparison + ` <int>)`),
	"num": split(`(<num> «+¦-¦*¦/¦%» <num>); (<num> «+¦-¦*¦/» <int>); (<int> «+¦*¦/» <num>); (- <num>); «abs¦sign¦round¦trunc¦floor¦ceil»(<num>)
		«round¦trunc»(<num>, <small>); «round¦trunc»(<num> / <int>, «0¦2¦4»); «round¦floor¦ceil¦trunc»(<num> / <num>); round(<num> / <num>, «1¦2¦6»)
		<int>::numeric; <float>::numeric; <num>::numeric(«14,2¦30,5¦12»); div(<num>, <num>); sqrt(abs(<num>)); «ln¦log»(abs(<num>) + 0.5); exp(<num> % 9)
		power(<num>, <small>); (abs(<num>) ^ «0.5¦1.5»); <num>::text::numeric; extract(` + dayFields + ` from «<date>¦<ts>¦<tstz>»)
		extract(` + clockFields + ` from «<ts>¦<tstz>¦<span>¦<ts>::time»); extract(«year¦month¦day» from <span>); (array[<num>, <num>])[<small>]
		(select «sum¦max¦avg»(z.paid) from claim z where z.policy_id = <int>)`),
	"float": split(`(<float> «+¦-¦*¦/» <float>); (<float> «*¦/» «<int>¦<num>»); «abs¦sign¦round¦trunc¦floor¦ceil»(<float>); «<int>¦<num>»::float8
		«sqrt¦ln»(abs(<float>) + 1); power(<float>, <small>); «round¦floor¦sqrt»(abs(<int>)); (<small> ^ 2); <num>::real; <float>::text::float8
		date_part('` + dayFields + `', «<date>¦<ts>¦<tstz>»); date_part('` + clockFields + `', «<ts>¦<tstz>¦<span>»)`),
	"text": split(`(<text> || <text>); (<text> || «<int>¦<num>¦<date>¦<bool>»); «lower¦upper¦initcap¦reverse¦md5¦btrim¦ltrim¦rtrim»(<text>)
		«quote_ident¦quote_literal»(<text>); substr(<text>, <small>); substring(<text> from <small> for <small>); «left¦right¦repeat»(<text>, <small>)
		«lpad¦rpad»(<text>, <small>, <text>); trim(«both¦leading¦trailing» <text> from <text>); «replace¦translate»(<text>, <text>, <text>)
		split_part(<text>, <text>, <small>); concat(<text>, «<bool>¦<num>¦<ts>¦<float>», <int>); concat_ws(<text>, <text>, <date>)
		«<int>¦<num>¦<float>¦<bool>¦<date>¦<ts>¦<tstz>¦<span>¦<ints>¦<texts>¦<json>»::text; <text>::«varchar(3)¦char(2)»; format('%s: %L', <int>, <text>)
		to_char(«<date>¦<ts>¦<tstz>», '«YYYY-MM¦YYYY-MM-DD HH24:MI:SS¦Dy DD Mon YY¦FMMonth FMDD, YYYY¦IYYY-"W"IW¦HH12:MI AM¦Q/DDD»')
		to_char(<num> % 1000, '«FM990.00¦9,999.9¦0000¦FM9999»'); regexp_replace(<text>, ` + patterns + `, '«-¦[\1]¦»'«¦, 'g'¦, 'i'»)
		substring(<text> from ` + patterns + `); array_to_string(«<ints>¦<texts>», <text>); (<texts>)[<small>]; (<json> ->> «'a'¦'b'¦0¦-1»)
		(<json> #>> '{«a,b¦c,1»}'); json_typeof(<json>); overlay(<text> placing <text> from 2); <json>::jsonb::text`),
	"bool": split(`(<int> ` + comparison + ` «<int>¦<num>¦<float>»); (<num> ` + comparison + ` «<num>¦<int>¦<float>»); (<text> ` + comparison + ` <text>)
		(<num> / <int> ` + comparison + ` <num>); («<date>¦<ts>¦<tstz>» ` + comparison + ` «<date>¦<ts>¦<tstz>¦'2026-03-08'»)
		(<span> ` + comparison + ` <span>); (<bool> «and¦or¦=» <bool>); (not <bool>); (<bool> is «true¦not true¦false¦unknown»)
		(«<int>¦<num>¦<text>¦<tstz>¦<ints>» is «null¦not null»); (<num> is «¦not »distinct from «<num>¦<int>»); (<int> «¦not »in (<int>, <int>, 7))
		(<num> «¦not »in (<num>, 100, 0.5)); (<text> «¦not »in ('a', 'lapsed', <text>)); (<num> «¦not »between «¦symmetric »<int> and <num>)
		(<text> «like¦not like¦ilike» «'a%'¦'%FORCE'¦'_'¦'%\_%'¦'%!%%' escape '!'¦'%ß_'¦<text>»); (<text> «~¦~*¦!~» ` + patterns + `)
		(<text> similar to '«(in|la)%¦_¦[0-9]+»'); (<int> ` + comparison + ` «any¦all» (<ints>)); (<text> «=¦like» any (<texts>))
		((<int>, <text>) ` + comparison + ` (<int>, <text>)); (<ints> «=¦<¦@>¦<@¦&&» <ints>); ((<date>, <date>) overlaps (<date>, <date>))
		(<int> «¦not »in (select z.policy_id from claim z where z.id ` + comparison + ` <small>)); starts_with(<text>, <text>)
		(<num> ` + comparison + ` «any¦all» (select z.paid / 3 from claim z where z.id < <small>)); exists (select from claim z where z.policy_id = <int>)`),
	"date": split(`(<date> «+¦-» <small>); «<ts>¦<tstz>»::date; date(<tstz>); make_date(2024, <small>, 29); <date>::text::date
		to_date(to_char(<date>, 'DD/MM/YYYY'), 'DD/MM/YYYY')`),
	"ts": split(`(«<date>¦<ts>» «+¦-» <span>); «<date>¦<tstz>»::timestamp; date_trunc(` + units + `, <ts>); (<tstz> at time zone ` + zones + `)
		<ts>::timestamp(«0¦2»); (<date> + <ts>::time); date_bin('15 minutes', <ts>, timestamp '2001-01-01'); <ts>::text::timestamp`),
	"tstz": split(`(<tstz> «+¦-» <span>); «<date>¦<ts>»::timestamptz; date_trunc(` + units + `, «<tstz>¦<date>»); (<ts> at time zone ` + zones + `)
		date_trunc(` + units + `, <tstz>, ` + zones + `); to_timestamp(<float>); <tstz>::text::timestamptz
		to_timestamp(to_char(<ts>, 'YYYY-MM-DD HH24:MI:SS.US'), 'YYYY-MM-DD HH24:MI:SS.US')`),
	"span": split(`(<ts> - <ts>); (<tstz> - «<tstz>¦<date>»); (<span> «+¦-» <span>); (- <span>); (<span> «*¦/» «<small>¦1.5¦0.1»); age(<ts>, <ts>)
		age(<date>, <date>); make_interval(days => <small>, mins => <small>); (<ts>::time - time '12:00'); <span>::text::interval
		(<small> || ' days')::interval`),
	"json": split(`(<json> -> «'a'¦'c'¦0¦2»); (<json> #> '{c,1}'); to_json(«<num>¦<text>¦<tstz>¦<ts>¦<ints>¦<float>¦<bool>»); <json>::jsonb::json
		json_build_object('k', «<int>¦<text>¦<json>», 'd', <date>); json_build_array(<text>, <bool>)`),
	"ints": split(`array[<small>, <small>]; (<ints> || «<ints>¦<small>»); (<ints>)[<small>:<small>]; array_remove(<ints>, <small>)
		array(select z.id::int from claim z where z.id > <small> order by z.cause desc, z.id)`),
	"texts": split(`array[<text>::text, <text>::text]; string_to_array(<text>, <text>); regexp_split_to_array(<text>, ` + patterns + `)
		regexp_match(<text>, ` + patterns + `); array_append(<texts>, <text>::text); <ints>::text[]`),
}

// Aggregates whose result does not depend on the order of the rows. Each can take FILTER and OVER after it.
var aggregates = map[string][]string{
	"int": split(`count(*); count(«<num>¦<text>»); «min¦max»(<int>); sum(<small>)`),
	"num": split(`«sum¦avg¦min¦max»(<num>); «sum¦avg»(<int>::bigint); «sum¦avg»(<num> / «<int>¦<num>»)
		 «stddev¦variance¦var_pop»(«<int>¦round(<num>, 2)»)`),
	"text": split(`«min¦max»(<text>)`),
	"bool": split(`«bool_and¦bool_or¦every»(<bool>)`),
	"date": split(`«min¦max»(<date>)`),
	"tstz": split(`«min¦max»(<tstz>)`),
	"span": split(`«sum¦avg»(<span>)`),
}

// Those that cannot be window functions.
var plainAggregates = map[string][]string{
	"int":   split(`count(distinct «<num>¦<text>¦<span>¦(<int>, <bool>)»); «mode()¦percentile_disc(0.4)» within group (order by <int>«¦ desc»)`),
	"float": split(`percentile_cont(«0.5¦0.333¦1») within group (order by «<num>¦<int>»«¦ desc»); «min¦max»(<float>)`),
	"text":  split(`string_agg(<text>, ',' order by p.id«¦ desc»); string_agg(distinct p.status, '|' order by p.status)`),
	"ints":  split(`array_agg(<small> order by p.starts «desc¦nulls first», p.id); array_agg(distinct <small>)`),
	"json":  split(`json_agg(«<text>¦<int>» order by p.id)`),
}
