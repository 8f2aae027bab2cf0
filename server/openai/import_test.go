package openai_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
)

func TestAHistoryIsHeldToTheLimitsOfAnImport(t *testing.T) {
	const user, answer, result = `{"role":"user","content":"a"},`, `{"role":"assistant","content":"b"},`, `{"role":"tool"},`
	a := casttest.Start(t, casttest.Options{})
	for limit, past := range map[string]string{
		"25000 turns":     strings.Repeat(user, 25_001) + answer,
		"100000 messages": user + strings.Repeat(result, 100_000),
	} {
		refusal := a.Must(413, http.MethodPost, "/v1/chat/completions", `{"messages":[`+past+`{"role":"user","content":"Go on."}]}`)
		casttest.Contains(t, "the refusal", refusal.Get("error.message").Str, limit)
	}
	casttest.Equal(t, "sessions", count(a, "sessions"), 0)
}
