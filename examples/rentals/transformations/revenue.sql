-- SQL and Python read one another's tables.
CREATE OR REFRESH MATERIALIZED VIEW revenue_by_district
AS SELECT district, count(*) AS rides, sum(fare) AS revenue
FROM rides JOIN stations USING (station_id)
GROUP BY ALL;
