// highest_ids
RETURN COLLECT { MATCH (n) RETURN max(id(n)) }[0] AS nodes, COLLECT { MATCH ()-[r]->() RETURN max(id(r)) }[0] AS links

// large_nodes
MATCH (n:Block|Profile) RETURN labels(n) AS kind, [[id(n), properties(n)]] AS rows

// nodes
UNWIND range($start, $end - 1) AS number MATCH (n) WHERE id(n) = number AND NOT n:Block|Profile
RETURN labels(n) AS kind, collect([number, properties(n)]) AS rows

// links
UNWIND range($start, $end - 1) AS number MATCH (a)-[r]->(b) WHERE id(r) = number
RETURN type(r) AS kind, collect([id(a), id(b), properties(r)]) AS rows

// create_nodes
UNWIND $rows AS row CREATE (n:$($labels)) SET n = row[1] RETURN collect(id(n)) AS ids

// create_links
UNWIND range(0, size($starts) - 1) AS i
MATCH (a) WHERE id(a) = $starts[i]
MATCH (b) WHERE id(b) = $ends[i]
CREATE (a)-[r:$($kind)]->(b) SET r = $properties[i]

// is_restoring
MATCH (n:Restoring) RETURN 1

// begin
MERGE (:Restoring)

// delete_links
MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS OF 50000 ROWS

// delete_nodes
MATCH (n:!Restoring) CALL (n) { DELETE n } IN TRANSACTIONS OF 20000 ROWS

// finish
MATCH (n:Restoring) DELETE n
