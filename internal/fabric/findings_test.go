package fabric_test

import (
	"context"

	"madsh/internal/check"
	"madsh/internal/fabric"
	"madsh/umad"
)

// Package check imports this one, so only a test outside it can run the checks.
func init() {
	fabric.Findings = func(ctx context.Context, c *umad.Client, f *fabric.Result) ([]fabric.Finding, error) {
		verdict, err := (&check.Pass{Result: f, Context: ctx, Client: c}).Run()
		return verdict.Findings, err
	}
}
