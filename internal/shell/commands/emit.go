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
