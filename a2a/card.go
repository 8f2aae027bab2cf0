package a2a

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/version"
	"github.com/cast-runtime/cast/internal/web"
)

type object = map[string]any

// serveCard answers with the fields of both generations, since a client does not say which it reads.
func (d *Door) serveCard(c *echo.Context) error {
	definition, base := d.Engine.Definition(), web.BaseURL(c.Request(), d.PublicURL)
	// A cache must ask again each time, so that an edit, an upgrade or a new address shows at once.
	tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256([]byte(definition.Revision+" "+version.String()+" "+base)))
	c.Response().Header().Set("Cache-Control", "max-age=0, must-revalidate")
	c.Response().Header().Set("ETag", tag)
	if c.Request().Header.Get("If-None-Match") == tag {
		return c.NoContent(http.StatusNotModified)
	}

	config := &definition.Config
	modes := []string{"text/plain", "application/json", "*/*"}
	return web.WriteJSON(c.Response(), http.StatusOK, echo.MIMEApplicationJSON, card{
		Name:        config.Name,
		Description: cmp.Or(config.Description, "An agent that runs on Cast."),
		Version:     config.Version,
		Interfaces: []endpoint{
			{base + "/", "JSONRPC", "1.0"},
			{base + "/", "JSONRPC", "0.3"},
			{base + restPath, "HTTP+JSON", "1.0"},
		},
		URL: base + "/", Transport: "JSONRPC", ProtocolVersion: "0.3.0",
		Capabilities: capabilities{Streaming: true, PushNotifications: true},
		InputModes:   modes, OutputModes: modes,
		Skills: cardSkills(definition),
		Schemes: object{"bearer": object{
			"type": "http", "scheme": "bearer", "httpAuthSecurityScheme": object{"scheme": "bearer"},
		}},
		Security:     []object{{"bearer": []string{}}},
		Requirements: []object{{"schemes": object{"bearer": object{"list": []string{}}}}},
	})
}

// cardSkills lists the agent's skills or, as clients expect at least one, the agent itself.
func cardSkills(definition *agent.Definition) []skill {
	var skills []skill
	for _, s := range definition.Skills {
		skills = append(skills, skill{ID: s.Name, Name: s.Name, Description: s.Description, Tags: []string{"skill"}})
	}
	if skills == nil {
		about := cmp.Or(definition.Config.Description, "Answers messages.")
		skills = []skill{{ID: "chat", Name: definition.Config.Name, Description: about, Tags: []string{"chat"}}}
	}
	return skills
}

func (*Door) extendedCard(c *call) (any, error) {
	code := noExtendedCard
	if c.dialect == v1 { // which keeps that code for a card that promises one
		code = unsupportedOperation
	}
	return nil, code.because("there is no extended card: the public one says everything")
}

type card struct {
	Name         string       `json:"name"`
	Description  string       `json:"description"`
	Version      string       `json:"version"`
	Capabilities capabilities `json:"capabilities"`
	InputModes   []string     `json:"defaultInputModes"`
	OutputModes  []string     `json:"defaultOutputModes"`
	Skills       []skill      `json:"skills"`
	Schemes      object       `json:"securitySchemes"`

	// 1.0
	Interfaces   []endpoint `json:"supportedInterfaces"`
	Requirements []object   `json:"securityRequirements"`

	// 0.2 and 0.3
	URL             string   `json:"url"`
	Transport       string   `json:"preferredTransport"`
	ProtocolVersion string   `json:"protocolVersion"`
	Security        []object `json:"security"`
}

type capabilities struct {
	Streaming         bool `json:"streaming"`
	PushNotifications bool `json:"pushNotifications"`
}

type endpoint struct {
	URL     string `json:"url"`
	Binding string `json:"protocolBinding"`
	Version string `json:"protocolVersion"`
}

type skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
}
