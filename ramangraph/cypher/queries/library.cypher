// overview
// How many patients and spectra does each group have?
// {"column": "diagnosis"}
MATCH (p:Patient)-[:HAS_SURFACE]->(f)
RETURN p[$column] AS group, count(DISTINCT p) AS patients, sum(COUNT { (f)-[:HAS_SPECTRUM]->() }) AS spectra
ORDER BY patients DESC

// central_bands
// Which bands are most central in a diagnosis? PageRank is weighted by the share of its patients' spectra with a peak there.
// {"column": "diagnosis", "value": null, "limit": 10}
MATCH (r:Run {job: 'features', current: true}), (b:Band {run: r.id})
MATCH (p:Patient)-[:HAS_PROFILE]->(s:Profile), (:Run {id: s.run, current: true})
WHERE $value IS NULL OR toLower(toString(p[$column])) = toLower($value)
WITH b, avg(s.peaks[toInteger(round((b.center - s.start) / s.step))]) AS share WHERE share IS NOT NULL
RETURN b.name AS band, b.pagerank AS pagerank, b.eigenvector AS eigenvector, share
ORDER BY pagerank * share DESC LIMIT toInteger($limit)

// band_by_group
// How high is a band in each group? Every patient counts the same.
// {"shift": 1003, "column": "diagnosis"}
MATCH (p:Patient)-[:HAS_PROFILE]->(s:Profile), (:Run {id: s.run, current: true})
WHERE toFloat($shift) >= s.start
WITH p, s.intensities[toInteger(round((toFloat($shift) - s.start) / s.step))] AS height
RETURN p[$column] AS group, count(height) AS patients, avg(height) AS mean, stDev(height) AS deviation
ORDER BY mean DESC

// patients_with_band
// Which patients share a band, and in what share of their spectra?
// {"shift": 1003, "least_share": 0.5, "column": "diagnosis"}
MATCH (p:Patient)-[:HAS_PROFILE]->(s:Profile), (:Run {id: s.run, current: true})
WHERE toFloat($shift) >= s.start
WITH p, s.peaks[toInteger(round((toFloat($shift) - s.start) / s.step))] AS share WHERE share >= toFloat($least_share)
RETURN p.id AS patient, p[$column] AS group, share ORDER BY share DESC, patient

// bands_together
// Which bands have a peak in the same spectra as this one?
// {"shift": 1003, "limit": 10}
MATCH (r:Run {job: 'features', current: true}), (a:Band {run: r.id}) WHERE a.low <= toFloat($shift) < a.high
MATCH (a)<-[:IN_BAND]-()<-[:HAS_PEAK]-(s) WITH DISTINCT r, a, s
MATCH (s)-[:HAS_PEAK]->()-[:IN_BAND]->(b {run: r.id}) WHERE b <> a
WITH a, b, count(DISTINCT s) AS both
RETURN b.name AS band, both, toFloat(both) / (a.spectra + b.spectra - both) AS jaccard
ORDER BY jaccard DESC LIMIT toInteger($limit)

// molecules
// Which molecules may lie behind each band? They are candidates, not identifications.
// {"low": 0, "high": 4000}
MATCH (r:Run {job: 'molecules', current: true}), (b:Band)-[:ASSIGNED_TO {run: r.id}]->(m)
WHERE toFloat($low) <= b.center <= toFloat($high)
WITH b, collect(DISTINCT m.name) AS candidates ORDER BY b.center
RETURN b.name AS band, candidates

// similar_patients
// Who resembles a patient? This compares mean spectra. Without a patient, it takes the first.
// {"patient": null, "limit": 5}
MATCH (p:Patient) WHERE $patient IS NULL OR p.id = $patient WITH p ORDER BY p.id LIMIT 1
MATCH (p)-[:HAS_PROFILE]->(a:Profile), (:Run {id: a.run, current: true})
MATCH (other:Patient)-[:HAS_PROFILE]->(b:Profile {run: a.run}) WHERE other <> p
RETURN other.id AS patient, sqrt(abs(1 / vector.similarity.euclidean(a.intensities, b.intensities) - 1)) AS distance
ORDER BY distance, patient LIMIT toInteger($limit)

// neighbourhood
// What does the similarity graph look like around a patient?
// {"patient": null, "neighbours": 3}
MATCH (p:Patient) WHERE $patient IS NULL OR p.id = $patient WITH p ORDER BY p.id LIMIT 1
MATCH (r:Run {job: 'similarity', current: true}), path = (p)-[:SIMILAR_TO*1..2 {run: r.id}]->()
WHERE all(link IN relationships(path) WHERE link.rank <= toInteger($neighbours))
RETURN path

// cluster_tree
// How do the clusters of spectra, patients or wavenumbers split as the temperature rises?
// {"of": "spectra"}
MATCH (r:Run {job: 'clusters', current: true}), (cluster:Cluster {run: r.id, of: $of})
OPTIONAL MATCH (cluster)-[link:PART_OF]->(parent)
RETURN cluster, link, parent ORDER BY cluster.size DESC

// clusters_by_group
// Do the clusters of patients follow a column?
// {"column": "diagnosis"}
MATCH (r:Run {job: 'clusters', current: true}), (p:Patient)-[:IN_CLUSTER {run: r.id}]->(c)
RETURN c.number AS cluster, p[$column] AS group, count(p) AS patients ORDER BY cluster, patients DESC

// instrument_effects
// Do spectra resemble other patients' from the same instrument more often than chance would have it?
// {"neighbours": 15}
MATCH (r:Run {job: 'similarity', current: true})
MATCH (i:Instrument)<-[:MEASURED_ON]-(f)<-[:HAS_SURFACE]-(p)
MATCH (f)-[:HAS_SPECTRUM]->()-[link:SIMILAR_TO {run: r.id}]->()<-[:HAS_SPECTRUM]-(g)<-[:HAS_SURFACE]-(other)
WHERE other <> p AND link.rank <= toInteger($neighbours)
WITH i, avg(CASE WHEN (g)-[:MEASURED_ON]->(i) THEN 1.0 ELSE 0 END) AS same
RETURN i.name AS instrument, same AS neighbours_on_it,
       toFloat(COUNT { (i)<-[:MEASURED_ON]-()-[:HAS_SPECTRUM]->() }) / COUNT { (:Spectrum) } AS by_chance

// groups_by_instrument
// Was every group measured on every instrument?
// {"column": "diagnosis"}
MATCH (p:Patient)-[:HAS_SURFACE]->()-[:MEASURED_ON]->(i)
RETURN i.name AS instrument, p[$column] AS group, count(DISTINCT p) AS patients ORDER BY instrument, group

// poor_surfaces
// Which surfaces lost most spectra to the quality filters?
// {"limit": 10}
MATCH (f:Surface)-[:HAS_SPECTRUM]->(s) WHERE coalesce(s.reason, '') <> 'substrate'
RETURN f.name AS surface, count(s) AS spectra, count(s.reason) AS dropped
ORDER BY toFloat(dropped) / spectra DESC, surface LIMIT toInteger($limit)

// doubtful_predictions
// Which held-out predictions were least sure?
// {"limit": 10}
MATCH (r:Run {job: 'report', current: true}), (m:Model {run: r.id})-[link:PREDICTED]->(n)
RETURN n.name AS name, n[m.target] AS truth, link.label AS predicted, link.probability AS probability
ORDER BY probability LIMIT toInteger($limit)
