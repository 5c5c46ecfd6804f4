//go:build unix

package file_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"madsh/internal/file"
)

const nobody = 65534

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func put(name, content string) error { return os.WriteFile(name, []byte(content), 0o644) }

// wantFiles compares the whole directory, so that a file left behind fails too.
func wantFiles(t *testing.T, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(".")
	must(t, err)
	var got []string
	for _, entry := range entries {
		content, _ := os.ReadFile(entry.Name())
		if link, err := os.Readlink(entry.Name()); err == nil {
			content = []byte(">" + link)
		}
		got = append(got, entry.Name()+"="+string(content))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func wantRefused(t *testing.T, err error) {
	t.Helper()
	if _, refused := errors.AsType[*file.RefusedError](err); !refused {
		t.Errorf("got %v, want a refusal", err)
	}
}

func access(t *testing.T, name string) string {
	t.Helper()
	info, err := os.Stat(name)
	must(t, err)
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d %o", stat.Uid, stat.Gid, info.Mode().Perm())
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file to another user")
	}
}

func TestAFailedWriteLeavesTheOldFileAndNoOther(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, file.Update("state", text("old")))
	err := file.Update("state", func(w io.Writer) error { return errors.Join(text("half")(w), io.ErrShortWrite) })
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	wantFiles(t, "state=old")
}

func TestErrorsNameTheUsersPath(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("dir", 0o755), os.Symlink("loop", "loop"))
	for path, want := range map[string]string{
		"no/file": "no such file or directory; make its directory first",
		"dir":     "is a directory",
		"loop":    "too many levels of symbolic links",
	} {
		if err := file.Update(path, text("")); fmt.Sprint(err) != "cannot write "+path+": "+want {
			t.Errorf("got %v", err)
		}
	}
}

func TestLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, put("a", "old"), os.Link("a", "backup"), os.Symlink("a", "link"))
	must(t, os.Symlink("dangling", "chain"), os.Symlink("made", "dangling"))
	must(t, file.Update("link", text("new")), file.Update("chain", text("too")))
	if err := new(file.Guard).Write("link", file.Options{NoFollow: true}, text("never")); err == nil {
		t.Error("a link was followed")
	}
	wantFiles(t, "a=new", "backup=old", "chain=>dangling", "dangling=>made", "link=>a", "made=too")
}

func TestDotDotAfterALinkLeadsWhereTheKernelSays(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/b", 0o755), os.Symlink("a/b", "link"), file.Update("link/../x", text("new")))
	_, err := os.Stat("a/x")
	must(t, err)
}

func TestOwnerGroupAndMode(t *testing.T) {
	needRoot(t)
	const kept, own = "65534:65534 640", "0:0 600"
	for _, c := range []struct {
		options file.Options
		dir     fs.FileMode
		want    string
	}{
		{file.Options{}, 0o755, kept},
		{file.Options{}, fs.ModeSticky | 0o777, kept},
		{file.Options{Private: true}, 0o755, kept},
		{file.Options{Private: true}, fs.ModeSticky | 0o777, own},
		{file.Options{Secret: true}, 0o755, own},
	} {
		t.Chdir(t.TempDir())
		must(t, os.Chmod(".", c.dir), put("f", "old"), os.Chown("f", nobody, nobody), os.Chmod("f", 0o640))
		must(t, new(file.Guard).Write("f", c.options, text("new")))
		if got := access(t, "f"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestConcealShutsOutAReaderThatHasTheFileOpen(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, put("f", "old"))
	claim, err := new(file.Guard).Claim("f", file.Options{Private: true})
	must(t, err)
	w, err := claim.Create()
	must(t, err)
	must(t, text("public")(w), w.Publish())
	reader, err := os.Open("f")
	must(t, err)
	defer reader.Close()
	must(t, w.Conceal(), text(", key")(w), w.Commit())
	claim.Release()
	wantFiles(t, "f=public, key")
	if seen, _ := io.ReadAll(reader); string(seen) != "public" || !strings.HasSuffix(access(t, "f"), " 600") {
		t.Errorf("the reader saw %q of a file with %s", seen, access(t, "f"))
	}
}

func TestAStrangersLinkInASharedDirectoryIsRefused(t *testing.T) {
	needRoot(t)
	t.Chdir(t.TempDir())
	must(t, os.Chmod(".", fs.ModeSticky|0o777), put("a", "old"), os.Symlink("a", "b"), os.Symlink("none", "c"))
	for _, link := range []string{"b", "c"} {
		must(t, os.Lchown(link, nobody, nobody))
		wantRefused(t, file.Update(link, text("new")))
	}
	wantFiles(t, "a=old", "b=>a", "c=>none")
}

func TestAnInputIsKnownByAnyName(t *testing.T) {
	t.Chdir(t.TempDir())
	var g file.Guard
	must(t, put("in", "old"), os.Link("in", "hard"), os.Symlink("in", "soft"), g.Protect("soft"))
	for _, path := range []string{"in", "./in", "hard", "soft"} {
		wantRefused(t, g.Write(path, file.Options{}, text("new")))
	}
	must(t, os.Rename("in", "moved"), put("in", "edited"))
	for _, path := range []string{"in", "moved"} {
		wantRefused(t, g.Write(path, file.Options{}, text("new")))
	}
	wantFiles(t, "hard=old", "in=edited", "moved=old", "soft=>in")
}

func TestASessionRenewsOnlyItsOwnFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	var g file.Guard
	must(t, put("found", "old"), g.Write("own", file.Options{}, text("old")))
	for _, path := range []string{"found", "own", "missing"} {
		done, err := g.Use(path)
		must(t, err)
		wantRefused(t, g.Write(path, file.Options{}, text("early")))
		done()
		_ = g.Write(path, file.Options{}, text("new"))
	}
	wantFiles(t, "found=old", "missing=new", "own=new")
}

func TestAProvisionalFileYieldsToAnInput(t *testing.T) {
	for _, c := range []struct {
		read string
		want []string
	}{
		{"never", []string{"c.pcap=new, more"}},
		{"before", []string{"c.pcap=old"}},
		{"after", []string{"c.new.pcap=new, more", "c.pcap=old"}},
	} {
		t.Chdir(t.TempDir())
		var g file.Guard
		must(t, put("c.pcap", "old"))
		claim, err := g.Claim("c.pcap", file.Options{Provisional: true})
		must(t, err)
		w, err := claim.Create()
		must(t, err, text("new")(w))
		if c.read == "before" {
			wantRefused(t, g.Protect("c.pcap"))
			wantRefused(t, w.Publish())
		} else {
			must(t, w.Publish())
			if c.read == "after" {
				wantRefused(t, g.Protect("c.pcap"))
				must(t, g.Protect("c.pcap"))
			}
			must(t, text(", more")(w), w.Commit())
		}
		w.Discard()
		claim.Release()
		wantFiles(t, c.want...)
	}
}

func TestTheLockDiesWithItsProcess(t *testing.T) {
	if path := os.Getenv("MADSH_TEST_CLAIM"); path != "" {
		claim, err := new(file.Guard).Claim(path, file.Options{})
		must(t, err)
		defer claim.Release()
		fmt.Println("claimed")
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	dir := t.TempDir()
	child := exec.Command(os.Args[0], "-test.run=^TestTheLockDiesWithItsProcess$")
	child.Env = append(os.Environ(), "MADSH_TEST_CLAIM="+filepath.Join(dir, "f"))
	stdin, err := child.StdinPipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := child.StdoutPipe()
	must(t, err, child.Start())
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "claimed\n" {
		t.Fatalf("the child said %q", line)
	}
	t.Chdir(dir)
	must(t, os.Symlink("f", "link"))
	for _, path := range []string{"f", "link"} {
		if err := file.Update(path, text("early")); !errors.Is(err, file.ErrBusy) {
			t.Errorf("got %v", err)
		}
	}
	must(t, child.Process.Kill())
	_ = child.Wait()
	must(t, file.Update("f", text("new")))
	wantFiles(t, "f=new", "link=>f")
}

func TestASeriesGoesOnAndPrunesOnlyItsOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	for name := range strings.FieldsSeq("m-00002.pcap m-00003.pcap m-00007.pcap m-20260131.pcap m-8.pcap m-00009.pcap.gz") {
		must(t, put(name, "old"))
	}
	var g file.Guard
	must(t, g.Protect("m-00002.pcap"))
	series, err := g.ClaimSeries("m.pcap", file.Options{})
	must(t, err)
	_, err = new(file.Guard).ClaimSeries("./m.pcap", file.Options{})
	wantRefused(t, err)
	_, claim, err := series.Next()
	must(t, err)
	must(t, claim.Write(text("new")))
	claim.Release()
	removed, err := series.Prune(2)
	must(t, err)
	series.Release()
	if !slices.Equal(removed, []string{"m-00003.pcap"}) {
		t.Errorf("removed %q", removed)
	}
	wantFiles(t, "m-00002.pcap=old", "m-00007.pcap=old", "m-00008.pcap=new",
		"m-00009.pcap.gz=old", "m-20260131.pcap=old", "m-8.pcap=old")
}
