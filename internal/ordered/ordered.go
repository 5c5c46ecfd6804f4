// Package ordered groups values by key and keeps the keys' order, so that requests and output do not vary from run
// to run as a map's order does.
package ordered

// Groups holds values by key. Its zero value is empty.
type Groups[K comparable, V any] struct {
	// Keys are in the order in which they first came.
	Keys   []K
	Values map[K][]V
}

// Add appends a value to its key's group.
func (g *Groups[K, V]) Add(key K, value V) {
	if g.Values == nil {
		g.Values = map[K][]V{}
	}
	if g.Values[key] == nil {
		g.Keys = append(g.Keys, key)
	}
	g.Values[key] = append(g.Values[key], value)
}
