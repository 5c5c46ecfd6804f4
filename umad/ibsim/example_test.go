package ibsim_test

import (
	"context"
	"fmt"
	"log"

	"madsh/umad"
	"madsh/umad/fabric"
	"madsh/umad/ibsim"
)

func Example() {
	socket, stop := serve() // stands in for ibsim, or for `madsh --demo serve NAME`
	defer stop()

	transport, err := ibsim.Dial(socket, "host-a")
	if err != nil {
		log.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{Retries: 2})
	defer client.Close()

	found, err := fabric.Discover(context.Background(), client)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Local, "is cabled to", found.Local.Peer)
	// Output: host-a port 1 is cabled to switch port 2
}
