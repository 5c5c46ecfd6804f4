package credit

import "slices"

// digraph lists the successors of each vertex.
type digraph [][]int32

// components numbers the strongly connected components, by Tarjan's method. A cycle stays within one.
func (d digraph) components() []int32 {
	component := make([]int32, len(d))
	order := make([]int32, len(d))
	var stack []int32
	var count int32
	var visit func(v int32) int32
	visit = func(v int32) int32 {
		count++
		order[v] = count
		low := count
		stack = append(stack, v)
		for _, w := range d[v] {
			if order[w] == 0 {
				low = min(low, visit(w))
			} else if component[w] == 0 {
				low = min(low, order[w])
			}
		}
		for low == order[v] && component[v] == 0 {
			component[stack[len(stack)-1]] = low
			stack = stack[:len(stack)-1]
		}
		return low
	}
	for v := range d {
		if order[v] == 0 {
			visit(int32(v))
		}
	}
	return component
}

// cycle returns the vertices of a cycle in order, or nil. It is the shortest of all, or else the first that is found.
func (d digraph) cycle(shortest bool) (best []int32) {
	component := d.components()
	parent := make([]int32, len(d))
	depth := make([]int, len(d))
	var queue []int32
	for start := range int32(len(d)) {
		queue = append(queue[:0], start)
		depth[start] = 1
		for i := 0; i < len(queue) && (best == nil || depth[queue[i]] < len(best)); i++ {
			v := queue[i]
			for _, w := range d[v] {
				// Cycles through an earlier vertex were tried from there.
				if w > start && depth[w] == 0 && component[w] == component[start] {
					parent[w] = v
					depth[w] = depth[v] + 1
					queue = append(queue, w)
				} else if w == start {
					best = pathTo(v, start, parent)
				}
			}
		}
		if best != nil && !shortest {
			break
		}
		for _, v := range queue {
			depth[v] = 0
		}
	}
	return best
}

func pathTo(end, start int32, parent []int32) []int32 {
	path := []int32{end}
	for end != start {
		end = parent[end]
		path = append(path, end)
	}
	slices.Reverse(path)
	return path
}
