// project_edges
UNWIND range(-$nodes, size($source) - 1) AS i
WITH CASE WHEN i < 0 THEN [$nodes + i, null, null] ELSE [$source[i], $target[i], $weight[i]] END AS edge
RETURN gds.graph.project(
  $graph, edge[0], edge[1], {relationshipProperties: {weight: coalesce(edge[2], 0.0)}},
  {undirectedRelationshipTypes: ['*'], readConcurrency: 1}
).nodeCount AS nodes

// project_points
UNWIND range(0, size($points) - 1) AS i
RETURN gds.graph.project(
  $graph, i, null, {sourceNodeProperties: {point: $points[i]}, targetNodeProperties: null}, {readConcurrency: 1}
).nodeCount AS nodes

// stream
CALL gds.<label>.stream($graph, $config) YIELD nodeId, <key>
WHERE nodeId < $first
RETURN collect(nodeId) AS nodes, collect(<key>) AS values

// knn
CALL gds.knn.stream($graph, $config) YIELD node1, node2
RETURN node1 AS node, collect(node2) AS neighbours

// drop
CALL gds.graph.drop($graph, false) YIELD graphName RETURN graphName

// projections
CALL db.info() YIELD name
CALL gds.graph.list() YIELD graphName, database WHERE database = name AND graphName STARTS WITH $prefix RETURN graphName
