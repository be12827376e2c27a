// saved
MATCH (c:Cohort) RETURN c.name AS name, c.filters AS filters ORDER BY c.key

// save
MERGE (c:Cohort {key: $key}) SET c.name = $name, c.filters = $filters

// delete
MATCH (c:Cohort {key: $key}) DELETE c RETURN 1

// model
MATCH (r:Run {job: 'report', current: true}), (m:Model {run: r.id, chosen: true}) RETURN properties(m) AS model

// predictions
MATCH (r:Run {job: 'report', current: true})
MATCH (:Patient {id: $patient})-[:HAS_SURFACE|HAS_SPECTRUM*0..2]->(n)<-[link:PREDICTED {run: r.id}]-()
RETURN CASE WHEN n:Surface THEN n.name END AS surface, link.label AS label, count(*) AS count,
       avg(link.probability) AS probability, avg(link.agreement) AS agreement, avg(link.value) AS value
ORDER BY surface, count DESC
