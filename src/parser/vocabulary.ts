function wordsOf<const Text extends string>(text: Text): Words<Text>[] {
  return text.split(' ') as Words<Text>[];
}

type Words<Text extends string> = Text extends `${infer First} ${infer Rest}` ? First | Words<Rest> : Text;

export const operatorNames = [
  ...wordsOf('where filter project project-away project-keep project-rename project-reorder extend serialize'),
  ...wordsOf('parse parse-where parse-kv join lookup union search summarize distinct count sort order top take limit'),
  ...wordsOf('mv-expand mvexpand mv-apply mvapply make-series scan partition top-nested top-hitters'),
  ...wordsOf('as invoke getschema sample sample-distinct render evaluate consume'),
  ...wordsOf('find fork project-by-names'),
];

export const commandNames = [
  ...wordsOf('create create-merge create-or-alter alter alter-merge drop rename clear delete enable disable'),
  ...wordsOf('set append set-or-append set-or-replace ingest show execute'),
];

/** Words that the grammar mentions. All but those with a hyphen are also legal names. */
export const keywords = [
  ...operatorNames,
  ...commandNames,
  ...wordsOf('let view declare query_parameters print range datatable dynamic typeof null matches regex hint'),
  ...wordsOf('by on of from to step with default others optional asc desc granny-asc granny-desc nulls first last'),
  ...wordsOf('table tables column columns function functions materialized-view materialized-views database databases'),
  ...wordsOf('cluster async ifexists ifnotexists based-on data records into type folder docstring column-docstrings'),
  ...wordsOf('ingestion mapping mappings failures policy lookback autoUpdateSchema version details'),
  ...wordsOf('schema cslschema json csl script in project-smart pack pack_all queries running queryplan'),
  ...wordsOf('entities external graph_models'),
];

export type Keyword = (typeof keywords)[number];

export const unsupportedSources: readonly string[] = wordsOf(
  'externaldata external_data inline_external_table macro-expand entity_group materialized-view-combine',
);

export const unsupportedOperators: readonly string[] = [
  ...wordsOf('facet reduce assert-schema make-graph graph-where-nodes graph-where-edges'),
  ...wordsOf('graph-match graph-to-table graph-shortest-paths graph-mark-components'),
];

export const unsupportedStatements: readonly string[] = ['declare pattern', 'alias database', 'restrict access'];

export const unsupportedCommands: readonly string[] = [
  ...wordsOf('add attach cancel define detach drop-pretend dup-next-ingest dup-next-failed-ingest export'),
  ...wordsOf('ingest-from-storage-queued list make merge move purge replace undo update'),
];
