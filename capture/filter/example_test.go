package filter_test

import (
	"context"
	"fmt"
	"log"

	"madsh/capture"
	"madsh/capture/filter"
	"madsh/fixtures"
)

func Example() {
	slow, err := filter.Compile("class == CM && latency > 1ms")
	if err != nil {
		log.Fatal(err)
	}
	sample, err := fixtures.SlowPath.Open()
	if err != nil {
		log.Fatal(err)
	}
	file, err := capture.NewFile(sample) // or capture.OpenFile(path)
	if err != nil {
		log.Fatal(err)
	}
	err = slow.Select(context.Background(), file, func(f *capture.Frame) error {
		fmt.Println("frame", f.Number, "answers frame", f.Request, "after", f.Latency)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: frame 4 answers frame 3 after 1.1ms
}

func ExampleCompile() {
	_, err := filter.Compile("latncy > 1ms")
	fmt.Println(err)
	// Output:
	// no field is called latncy; did you mean latency?
	//   latncy > 1ms
	//   ^^^^^^
}
