create table t(a integer primary key, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 40000)
insert into t select i, hex(randomblob(12)) from n;
create index tb on t(b);
select count(*) from t x join t y on x.b = y.b;
select substr(b, 1, 2), count(*), max(a) from t group by 1 order by 2 limit 1;
drop table t;
