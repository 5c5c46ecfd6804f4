package names

import "cmp"

// Compare orders names as people do, with leaf-2 before leaf-10.
func Compare(a, b string) int {
	for a != "" && b != "" {
		i := digitsAtStart(a)
		j := digitsAtStart(b)
		if i == 0 || j == 0 {
			i = 1
			j = 1
		}
		if order := cmp.Or(cmp.Compare(i, j), cmp.Compare(a[:i], b[:j])); order != 0 {
			return order
		}
		a = a[i:]
		b = b[j:]
	}
	return cmp.Compare(len(a), len(b))
}

func digitsAtStart(s string) (n int) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}
