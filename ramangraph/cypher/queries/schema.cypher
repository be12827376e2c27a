// study
MATCH (s:Study) RETURN s.id AS id, s.schema AS schema, s.levels AS levels, s.kind AS kind, s.revision AS revision,
       s.edits AS edits

// any_node
MATCH (n) RETURN labels(n) AS labels LIMIT 1

// neo4j_version
CALL dbms.components() YIELD name, versions WHERE name = 'Neo4j Kernel' RETURN versions[0] AS version

// gds
SHOW <label> YIELD name WHERE name STARTS WITH 'gds.' RETURN name

// gds_version
RETURN gds.version() AS version

// unique
CREATE CONSTRAINT IF NOT EXISTS FOR (n:<label>) REQUIRE n.<key> IS UNIQUE

// create_study
CREATE (:Study {name: 'study', id: $id, schema: $schema, levels: '{}', kind: 'unspecified', revision: 0, edits: 0})

// update_study
MATCH (s:Study) SET s += $properties, s.edits = s.edits + 1

// migrate_to_2
MATCH (s:Study) SET s.edits = 0, s.schema = 2
