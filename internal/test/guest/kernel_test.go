package guest

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"madsh/internal/test/testenv"
)

// A kernel is one that fetch-kernels.sh unpacked.
type kernel struct {
	machine
	dir     string
	release string // as uname -r prints it
}

func (m machine) kernels(t testing.TB) []kernel {
	cache := os.Getenv("MADSH_GUEST_KERNELS")
	if cache == "" {
		cache = filepath.Join(must(os.UserCacheDir())(t), "madsh", "kernels")
	}
	var found []kernel
	for _, path := range must(filepath.Glob(filepath.Join(cache, "*"+m.flavour, "release")))(t) {
		found = append(found, kernel{m, filepath.Dir(path), strings.TrimSpace(string(must(os.ReadFile(path))(t)))})
	}
	if len(found) == 0 {
		testenv.Missing(t, "no "+m.goarch+" kernel in "+cache+": run internal/test/guest/fetch-kernels.sh 6.12-"+m.flavour)
	}
	return found
}

// name is "6.12" for any Linux 6.12, or "6.12-arm64" on that foreign machine.
func (k kernel) name() string {
	series := strings.Join(strings.SplitN(k.release, ".", 3)[:2], ".")
	if k.isForeign() {
		return series + "-" + k.goarch
	}
	return series
}

// image returns the file to boot. Debian's for amd64 unpacks itself, which
// takes an emulator many seconds, so that is done here, once.
func (k kernel) image(t testing.TB) string {
	packed := testenv.File(t, filepath.Join(k.dir, "boot", "vmlinu?-"+k.release))
	if k.isForeign() {
		return packed
	}
	path := filepath.Join(k.dir, "vmlinux")
	if _, err := os.Stat(path); err == nil {
		return path
	}
	data := must(os.ReadFile(packed))(t)
	const setupSectors, payloadOffset, payloadLength = 0x1f1, 0x248, 0x24c // in the boot protocol's header
	start := (uint32(data[setupSectors])+1)*512 + binary.LittleEndian.Uint32(data[payloadOffset:])
	payload := data[start:][:binary.LittleEndian.Uint32(data[payloadLength:])-4] // its unpacked size comes last
	unpacker := "zstd"
	if bytes.HasPrefix(payload, []byte("\xfd7zXZ")) {
		unpacker = "xz"
	}
	cmd := exec.Command(testenv.Program(t, unpacker), "-dc")
	cmd.Stdin = bytes.NewReader(payload)
	work := fmt.Sprint(path, os.Getpid())
	check(t, os.WriteFile(work, []byte(run(t, cmd)), 0o644))
	check(t, os.Rename(work, path))
	return path
}

// modules returns the files of the named modules, each after those that it needs.
func (k kernel) modules(t testing.TB, names ...string) []string {
	files := map[string]string{"ibpair": k.buildIBPair(t)}
	check(t, filepath.WalkDir(filepath.Join(k.dir, "lib", "modules"), func(path string, _ fs.DirEntry, err error) error {
		if name, ok := strings.CutSuffix(filepath.Base(path), ".ko"); ok {
			files[name] = path
		}
		return err
	}))
	var order []string
	var add func(name string)
	add = func(name string) {
		file, ok := files[name]
		if !ok {
			t.Fatalf("Linux %s has no module %s: add it to fetch-kernels.sh, and remove %s", k.release, name, k.dir)
		}
		if slices.Contains(order, file) {
			return
		}
		for _, needed := range dependencies(t, file) {
			add(needed)
		}
		order = append(order, file)
	}
	for _, name := range names {
		add(name)
	}
	return order
}

func dependencies(t testing.TB, module string) []string {
	file := must(elf.Open(module))(t)
	defer file.Close()
	for entry := range strings.SplitSeq(string(must(file.Section(".modinfo").Data())(t)), "\x00") {
		if list, ok := strings.CutPrefix(entry, "depends="); ok && list != "" {
			return strings.Split(list, ",")
		}
	}
	return nil
}

// buildIBPair compiles the test module, once for each version of its source.
func (k kernel) buildIBPair(t testing.TB) string {
	sum := sha256.Sum256(must(os.ReadFile("testdata/ibpair/ibpair.c"))(t))
	dir := filepath.Join(k.dir, fmt.Sprintf("ibpair-%x", sum[:8]))
	module := filepath.Join(dir, "ibpair.ko")
	if _, err := os.Stat(module); err == nil {
		return module
	}
	work := must(os.MkdirTemp(k.dir, "build"))(t)
	defer os.RemoveAll(work)
	check(t, os.CopyFS(work, os.DirFS("testdata/ibpair")))
	headers := filepath.Join(k.dir, "usr", "src", "linux-headers-"+k.release)
	run(t, exec.Command(testenv.Program(t, "make"), "-C", headers, "M="+work,
		"CROSS_COMPILE="+k.toolPrefix, "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules"))
	if err := os.Rename(work, dir); err != nil && !os.IsExist(err) {
		t.Fatal(err)
	}
	return module
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must(f())(t) is f's value, or the end of the test.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, stderr.String())
	}
	return string(out)
}
