package inside

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestScriptAnswersSaquery(t *testing.T) {
	script := filepath.Join(t.TempDir(), "sa.star")
	check(t, os.WriteFile(script, []byte(`
def respond(request):
    if request.attr == "NodeRecord":
        return [{"LID": lid, "NodeString": "node %d" % lid} for lid in range(1, 501)]
    return {"ServiceLease": 60} if request.method == "Set" else 0x0100

server = answer("SA", ["Get", "Set", "GetTable"], respond)
notice("answering")
server.wait()
`), 0o600))
	serve := "madsh -C ibp1 --allow-write run " + script
	server := start(t, serve).await("answering")

	table := run(t, "saquery -C ibp0 -t 60000 NR")
	if count := strings.Count(table, "NodeRecord dump"); count != 500 || !strings.Contains(table, "node 500") {
		t.Errorf("saquery read %d records of 500", count)
	}
	start(t, "saquery -C ibp0 -t 60000 --src-to-dst 1:2").await("SA_ERR_NO_RESOURCES")
	contains(t, run(t, "madsh -C ibp0 -t 60000 --allow-write --json mad 2 class=SA method=Set attr=ServiceRecord sl=0"),
		`"ServiceLease":60`)

	second := start(t, serve)
	second.exits(1)
	contains(t, second.output(), "another program or the kernel already does")
	server.signal(os.Interrupt).exits(1)
	contains(t, server.output(), "madsh: interrupted")
}
