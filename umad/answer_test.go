package umad_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

func TestAnswerSendsOnlyTheResponse(t *testing.T) {
	fabric, err := demo.Open("default")
	if err != nil {
		t.Fatal(err)
	}
	clientAt := func(node string, options umad.Options) *umad.Client {
		transport, err := fabric.Attach(node, 0)
		if err != nil {
			t.Fatal(err)
		}
		client := umad.NewClient(transport, options)
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	service := umad.Service{
		Class: decode.ClassSA, Methods: []decode.Method{decode.MethodGet},
		Answer: func(_ context.Context, request umad.Message) (decode.MAD, error) {
			request.MAD.SetMethod(decode.MethodSet)
			return request.MAD, nil
		},
	}
	if _, err := clientAt("host-b", umad.Options{}).Answer(t.Context(), service); !errors.Is(err, umad.ErrWriteRefused) {
		t.Errorf("without permission: %v", err)
	}
	host := clientAt("host-b", umad.Options{AllowWrite: true})
	server, err := host.Answer(t.Context(), service)
	if err != nil {
		t.Fatal(err)
	}
	ask := umad.Request{To: decode.Address{LID: host.Port().LID}, MAD: decode.NewMAD(decode.ClassSA, decode.MethodGet, 1, 0)}
	go clientAt("host-a", umad.Options{}).Do(t.Context(), ask) //nolint:errcheck // it gets no answer
	if err := server.Wait(); err == nil || !strings.Contains(err.Error(), "must be a GetResp of class SA") {
		t.Errorf("a Set as the answer: %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	if server, err = host.Answer(ctx, service); err != nil {
		t.Fatalf("after the first server has stopped: %v", err)
	}
	cancel()
	if err := server.Wait(); err != nil {
		t.Errorf("stopped by its context: %v", err)
	}
}
