-- Each must give PostgreSQL's answer, in PostgreSQL's order. They are what the generator does not make.

-- Names
select 1, 'a', null, 1.5, true, 1::text, id::int, (select 1 as x), exists (select), case when true then 1 else n end, count(*) over () from policy order by id;
select current_date = current_date, nullif(1, 2), coalesce(1), array[1], trim(' a'), extract(year from date '2026-01-01'), interval '1 day';
select "A", a, t."A" from (select 1 as "A", 2 as a) t;
select "Share", "Share"::text, public.claim_line.line from claim_line order by claim_id, line;
select n as id from policy order by id, policy.id;
select id % 2 as n, count(*) from policy group by n, id % 2 order by 1, 2;
select * from policy p(a, b) order by a;
select from claim;
table large order by id;
select 'it''s $1 ; -- "x" system.jobs', E'a\\b\n', $$'$$ as "a "" b";

-- Joins
select * from policy join claim using (id) order by id;
select id, c.id from policy full join (select id + 5 as id from claim) c using (id) order by 1;
select * from claim natural right join (select 1 as id, 'x' as other union all select 99, 'y') o order by id;
select j.* from (claim c join claim_line l on l.claim_id = c.id) j order by id, line;
select p.id, l.total from policy p left join lateral (select sum(paid) as total from claim where policy_id = p.id) l on l.total > 50 order by 1;
select count(*) from policy a, claim b left join claim_line l on l.claim_id = b.id, large;
select p.*, count(c.id) from policy p left join claim c on c.policy_id = p.id group by p.id order by p.id;

-- Groups
select status, live, grouping(status, live), count(*) from policy group by cube (status, live) order by 1, 2, 3;
select status, sum(premium) from policy group by grouping sets ((status), ()) order by 1, 2;
select n / 2.0, count(*) from policy group by n / 2.0 having n / 2.0 > 1 order by n / 2.0;
select sum(premium / n) filter (where n <> 0), avg(premium / 12), sum(rate / 7), count(*) filter (where live) from policy;
select sum(1.0 / x), sum(x / 0.00001), sum(0.00000001 / x), sum(-x / 9999.0) from generate_series(1, 30000, 7) x;
select sum(n), avg(n), stddev(n), max(status), array_agg(n), sum(premium / 12), corr(n, id) from policy where false;
select corr(1, id), regr_slope(id, 1), round(corr(n, id)::numeric, 9), round(stddev(risk)::numeric, -3) from policy;
select 1 from policy having true;
select jsonb_object_agg(id, status), json_agg(c order by id) from (select id, status from policy where id < 3) c;

-- WITH, VALUES and sets
with recursive r(n, total) as (select 1, 1.0 union all select n + 1, total * 1.05 from r where n < 5) select * from r order by n;
with recursive r as (select 1 as n union select n % 3 + 1 from r), other as (select 1 union select 2) select * from r, other order by 1, 2;
with policy as (select 1 as id), second as (select id + 1 as id from policy) select * from second, public.policy p where p.id = second.id;
values (1, 'a'), (2.5, null) order by 1 desc limit 1;
select null union all select 1 union all select '2' order by 1;
(select id from policy order by id desc limit 2) union all (select id from claim order by id limit 1) order by 1;
select id from policy where (id, n) in (select policy_id, 7 from claim) order by 1;
select id from policy order by id offset 6 fetch first 1 row only;

-- Functions that give rows
select * from unnest(array[5, 6], array['a']) with ordinality;
select * from generate_series(1, 7, 3) as g, lower('A') l order by 1;
select generate_series(1, 2), unnest(array['a', 'b', 'c']) order by 2;
select * from generate_series(timestamptz '2026-03-28 00:00Z', '2026-03-30 00:00Z', '1 day');
select * from json_each('{"a": [1], "b": null}');
select key, value from jsonb_each_text('{"b": "x", "a": null}');
select e, value from json_array_elements_text('["a", 1]') e;
select json_object_keys(terms) from policy where id = 1;
select generate_subscripts(array[4, 5], 1);

-- Values
select round(400.02 / 12, 2), 1 / 3.0, 10 / 4, 1e-3, 2 ^ 0.5, 100::numeric(5, 2), 5 % -3, 7.5 % 2, 1 << 4, @ -2, 2147483648, -2147483648;
select 'x' || coalesce(premium, 0), coalesce(premium, 0) / 3 from policy order by id;
select 'ab'::char(4), 'ab'::char(4) = 'ab', 'ab'::char(4) || 'c', 'ab'::char(4) like 'ab', 'abc'::name, 'abc'::"char";
select '{1.50,NULL}'::numeric[], array['a b', '', 'NULL'], array[true], array[date '2026-01-01'], array[interval '1 day'], '{"{}"}'::json[];
select '{"b": 1, "a": [1.0]}'::jsonb, '{"a": 1}'::jsonb ? 'a', '1.5'::jsonb::int, row_to_json(l) from claim_line l order by claim_id, line;
select 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid, 'NaN'::float8, '-Infinity'::float8, 1e100::float8, 0.1::real, time '10:00:00.5', 26::oid;
select pg_typeof(1)::text, pg_typeof(sum(id))::text, pg_typeof(avg(risk))::text, pg_size_pretty(123456789::bigint) from policy;
select make_time(1, 2, 3.5), make_timestamptz(2026, 7, 1, 0, 0, 0), to_date('31 Jan 2026', 'DD Mon YYYY'), interval 'P1Y2M3DT4H';
select seen at time zone status from (select seen, 'Asia/Tokyo' as status from policy order by id limit 2) z;
select parse_ident('Public."A b"'), string_to_array('ab', null), format('%I.%I', 'a', 'B'), quote_nullable(null), chr(233), 'b' collate "C" < 'a';
select 10.0 ^ n, (10.0 ^ n) ^ 0.5, (10.0 ^ n) ^ 1.5, (10.0 ^ n) ^ -0.25 from generate_series(-8, 8) n order by n;
select count(b.*), count(b), count(a), count(*) filter (where b is null) from policy a left join policy b on b.id = a.id + 3;
select a.id, row_to_json(b)::text is null, (b).id from policy a left join policy b on b.id = a.id + 3 order by 1;
select t::date, extract(hour from t), t at time zone z from (select timestamptz '2026-12-01 07:30Z' t, 'us/eastern' z) s;
select t at time zone 'America/Vancouver', t at time zone 'Africa/Casablanca', t::timestamp at time zone 'America/Edmonton' from generate_series(timestamptz '2026-01-01Z', '2028-01-01Z', '500 hours') t;
select json_agg(array[id] order by id), json_agg(nullif(id, 2) order by id) from policy;
select json_agg(b order by a.id)::text like '%, null%' from policy a left join policy b on b.id = a.id + 3;
