const NAMES = `
  all cluster current_cluster_endpoint current_cursor current_database current_principal cnt current_node_id
  entity_group hll_isvalid iscolumnexists passthrough row_id rowstore_ordinal_range set_equals tdigest_isvalid
  current_principal_details current_principal_is_member_of cursor_after cursor_before_or_at cursor_current
  datetime_list_timezones estimate_data_size extent_id extent_tags extentid external_table geo_info_from_ip_address
  geo_intersection_2polygons geo_line_buffer geo_line_densify geo_line_simplify geo_point_buffer geo_polygon_buffer
  geo_polygon_densify geo_polygon_simplify geo_simplify_polygons_array geo_union_lines_array geo_union_polygons_array
  graph inner_nodes labels map node_degree_in node_degree_out node_id parse_user_agent
  stored_query_result weekofyear
`;

/** Kusto's functions that Edgehouse lacks. They are refused as such, and not taken for misspellings. */
export const unsupportedFunctions: ReadonlySet<string> = new Set(NAMES.trim().split(/\s+/));
