package commands

import (
	"madsh/internal/render"
	"madsh/internal/shell"
)

// emitAll emits items until one fails.
func emitAll[T render.Item](c *shell.Call, items []T) error {
	return emitEach(c, items, func(item T) render.Item { return item })
}

// emitEach emits an item for each value, until one fails.
func emitEach[T any](c *shell.Call, values []T, item func(T) render.Item) error {
	for _, value := range values {
		if err := c.Emit(item(value)); err != nil {
			return err
		}
	}
	return nil
}

func emitNow(c *shell.Call, item render.Item) error {
	if err := c.Emit(item); err != nil {
		return err
	}
	return c.Flush()
}

// listOf is a list for programs, which is empty and not null if there are no values.
func listOf[T any, V render.Value](values []T, convert func(T) V) render.List {
	list := make(render.List, len(values))
	for i, value := range values {
		list[i] = convert(value)
	}
	return list
}

func intList[T ~uint8 | ~uint16](numbers []T) render.List {
	return listOf(numbers, func(n T) render.Int { return render.Int(n) })
}

func nullUnless(known bool, value render.Value) render.Value {
	if !known {
		return render.Null{}
	}
	return value
}

// amount is a measurement, or Null for zero, which means that it is not known.
func amount(n float64) render.Value {
	switch {
	case n == 0:
		return render.Null{}
	case n == float64(int64(n)):
		return render.Int(n)
	}
	return render.Float(n)
}
