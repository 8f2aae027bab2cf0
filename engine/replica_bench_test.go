package engine_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// BenchmarkReplicaTurn has clients talk to two replicas on a durable database. Each turn of a conversation goes
// to the replica that did not have the last.
func BenchmarkReplicaTurn(b *testing.B) {
	for _, load := range []struct {
		name           string
		clients, turns int
		method         string
	}{
		{"first turn", 32, 1, "message/send"},
		{"ten turns", 32, 10, "message/send"},
		{"ten turns streamed", 32, 10, "message/stream"},
		{"ten turns of one client", 1, 10, "message/send"},
	} {
		b.Run(load.name, func(b *testing.B) {
			database := dbtest.Start(b)
			model := fakemodel.Start(b, fakemodel.Say(strings.Repeat("word ", 20)), fakemodel.Forgetful())
			replicas := ct.StartReplicas(b, 2, ct.Options{
				Binary: true, Database: database.NewURL(b), Env: map[string]string{"OPENROUTER_BASE_URL": model.URL},
			})
			kept := &http.Transport{MaxIdleConnsPerHost: load.clients}
			defer kept.CloseIdleConnections()
			converse := func(turns int) {
				var taken atomic.Int64
				var clients sync.WaitGroup
				for range load.clients {
					clients.Go(func() {
						for n := taken.Add(int64(load.turns)); n <= int64(turns); n = taken.Add(int64(load.turns)) {
							message := ct.Message{Text: "Tell me twenty words about it, please."}
							for turn := range load.turns {
								client := replicas[(int(n)/load.turns+turn)%2].Client
								client.Transport = kept
								reply := client.RPC(load.method, message.Params()).Body
								ct.Contains(b, "the reply", reply, `"completed"`)
								message.Context = contextID.FindStringSubmatch(reply)[1]
							}
						}
					})
				}
				clients.Wait()
			}
			converse(1000)

			before, cpu := database.Work(b), cpuOf(replicas)
			b.ResetTimer()
			converse(b.N)
			b.StopTimer()
			after, n := database.Work(b), float64(b.N)
			b.ReportMetric((cpuOf(replicas)-cpu)*1000/n, "runtime-ms/turn")
			b.ReportMetric((after.CPU-before.CPU).Seconds()*1000/n, "postgres-ms/turn")
			b.ReportMetric((after.Statements-before.Statements)/n, "statements/turn")
			b.ReportMetric((after.WALBytes-before.WALBytes)/n, "WAL-B/turn")
			var size float64
			dbtest.Exec(b, replicas[0].Env["DATABASE_URL"], fmt.Sprint(`SELECT SUM(pg_total_relation_size(name::regclass)) / `, b.N+1000,
				` FROM unnest(ARRAY['sessions', 'runs', 'journal']) name`), &size)
			b.ReportMetric(size, "stored-B/turn")
		})
	}
}

var (
	contextID  = regexp.MustCompile(`"contextId":"([^"]+)"`)
	cpuSeconds = regexp.MustCompile(`(?m)^process_cpu_seconds_total (.+)$`)
)

func cpuOf(servers []*ct.Agent) (seconds float64) {
	for _, server := range servers {
		own, _ := strconv.ParseFloat(cpuSeconds.FindStringSubmatch(server.Admin.Must(200, "GET", "/metrics", nil).Body)[1], 64)
		seconds += own
	}
	return seconds
}
