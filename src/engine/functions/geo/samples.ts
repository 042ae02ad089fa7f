// Shapes for the examples of the geographic functions.
export const LINE = 'dynamic({"type": "LineString", "coordinates": [[0, 0], [2, 0]]})';
export const TRIANGLE = 'dynamic({"type": "Polygon", "coordinates": [[[0, 0], [4, 0], [2, 3], [0, 0]]]})';
