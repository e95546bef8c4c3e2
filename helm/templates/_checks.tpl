{{/* The keys that the Secret must hold, with spaces between. */}}
{{- define "watchbill.secretKeys" -}}
{{- $keys := list "WATCHBILL_SECRET_KEY" }}
{{- $keys = append $keys (ternary "WATCHBILL_SERVERS_PASSWORD" "DATABASE_URL" .Values.postgres.bundled) }}
{{- $keys = append $keys (ternary "WATCHBILL_SERVERS_PASSWORD" "REDIS_URL" .Values.valkey.bundled) }}
{{- range uniq $keys }}{{ if not (hasKey $.Values.env .) }}{{ . }} {{ end }}{{ end }}
{{- end }}

{{/* Mistakes that the schema cannot see, or cannot name the cure for. */}}
{{- define "watchbill.check" -}}
{{- $v := .Values }}
{{- if regexMatch "[:@][^/]*$" $v.image.repository }}
  {{- fail "image.repository ends in a tag or a digest. Move that to image.tag." }}
{{- end }}

{{- $owned := dict
  "WATCHBILL_HOST" "The probes depend on it."
  "WATCHBILL_PORT" "The probes depend on it."
  "WATCHBILL_DATA_DIR" "The volumes depend on it."
  "WATCHBILL_DRAIN_SECONDS" "Set worker.drainSeconds, which the grace period follows."
  "WATCHBILL_CONSOLE" "Set console."
  "WATCHBILL_SANDBOX" "Set sandbox."
  "WATCHBILL_SERVERS_PASSWORD" "Put it in the Secret." }}
{{- if $v.postgres.bundled }}{{ $_ := set $owned "DATABASE_URL" "Or turn off postgres.bundled." }}{{ end }}
{{- if $v.valkey.bundled }}{{ $_ := set $owned "REDIS_URL" "Or turn off valkey.bundled." }}{{ end }}
{{- range $name, $cure := $owned }}
  {{- if hasKey $v.env $name }}{{ fail (printf "Remove env.%s, which the chart sets. %s" $name $cure) }}{{ end }}
{{- end }}

{{- if and $v.workspaces.files $v.workspaces.git.url }}
  {{- fail "Set workspaces.files or workspaces.git.url, not both." }}
{{- end }}
{{- if regexMatch "^https?://[^/]*:[^/]*@" $v.workspaces.git.url }}
  {{- fail "workspaces.git.url holds a password. Move it to the Secret that workspaces.git.existingSecret names." }}
{{- end }}
{{- $bytes := 0 }}
{{- range $path, $text := $v.workspaces.files }}
  {{- if or (not (contains "/" $path)) (ne $path (clean $path)) (regexMatch "^[./]" $path) }}
    {{- fail (printf "workspaces.files has %q. Write a path that begins with its workspace, like sre/workspace.yaml." $path) }}
  {{- end }}
  {{- $bytes = add $bytes (len $text) }}
{{- end }}
{{- if gt $bytes 1048576 }}
  {{- fail "workspaces.files holds more than the 1 MiB that a ConfigMap can. Use workspaces.git." }}
{{- end }}

{{- if and $v.privateCA (or (not (contains "BEGIN CERTIFICATE" $v.privateCA)) (contains "PRIVATE KEY" $v.privateCA)) }}
  {{- fail "privateCA must be the text of certificates in PEM form, with no key. Use --set-file privateCA=ca.pem." }}
{{- end }}
{{- if and (eq $v.sandbox "userNamespace") (semverCompare "<1.33.0-0" .Capabilities.KubeVersion.Version) }}
  {{- fail "sandbox: userNamespace needs Kubernetes 1.33. Before that, use sandbox: privileged." }}
{{- end }}
{{- if and $v.worker.autoscaling.enabled (or (lt (int $v.worker.replicas) 1) (gt (int $v.worker.replicas) (int $v.worker.autoscaling.maxReplicas))) }}
  {{- fail "With autoscaling, worker.replicas is the fewest workers. Keep it between 1 and worker.autoscaling.maxReplicas." }}
{{- end }}
{{- if and $v.ingress.enabled (not $v.ingress.host) }}
  {{- fail "Set ingress.host, like watchbill.example.com." }}
{{- end }}
{{- if and (eq $v.console "ingress") (not $v.ingress.enabled) }}
  {{- fail "console: ingress needs ingress.enabled and ingress.host." }}
{{- end }}
{{- if and $v.networkPolicy.enabled (not $v.networkPolicy.from) (or $v.ingress.enabled $v.serviceMonitor.enabled) }}
  {{- fail "The network policy would keep out your ingress controller or Prometheus. List them in networkPolicy.from." }}
{{- end }}

{{- /* Nothing is found under `helm template`, nor if an operator makes the Secret later. */}}
{{- with (lookup "v1" "Secret" .Release.Namespace $v.existingSecret).data }}
  {{- $data := . }}
  {{- if not $v.image.repository }}
    {{- fail "Set image.repository. No image is published: build the Dockerfile, and push it to a registry of yours." }}
  {{- end }}
  {{- range include "watchbill.secretKeys" $ | splitList " " | compact }}
    {{- if not (get $data .) }}
      {{- fail (printf "The Secret %s lacks %s. It needs: %s" $v.existingSecret . (include "watchbill.secretKeys" $)) }}
    {{- end }}
  {{- end }}
  {{- $given := merge (dict) $data $v.env }}
  {{- if not (pick $given "SLACK_BOT_TOKEN" "DISCORD_TOKEN") }}
    {{- fail (printf "Add SLACK_BOT_TOKEN or DISCORD_TOKEN to the Secret %s." $v.existingSecret) }}
  {{- end }}
  {{- if not (pick $given "ANTHROPIC_API_KEY" "OPENAI_API_KEY" "WATCHBILL_OPENAI_KEY_FILE" "WATCHBILL_MODEL" "OLLAMA_HOST") }}
    {{- fail (printf "A pod cannot fetch a model of its own. Add ANTHROPIC_API_KEY, OPENAI_API_KEY or OLLAMA_HOST to the Secret %s." $v.existingSecret) }}
  {{- end }}
  {{- if not (regexMatch "^[A-Za-z0-9._~-]*$" (get $data "WATCHBILL_SERVERS_PASSWORD" | b64dec)) }}
    {{- fail "WATCHBILL_SERVERS_PASSWORD becomes part of a URL. Make it with `openssl rand -hex 24`, with no line end." }}
  {{- end }}
{{- end }}
{{- end }}
