# Follows a log file, and takes each line's severity from its text.
#
#   tocsin serve --config examples/file.yaml
#   tocsin tail logs
#   echo 'ERROR the disk is failing' >> examples/app.log
name: hq

inputs:
  app: { channel: logs, file: { path: app.log } }

rules:
  level:
    input: app
    match: { data.message: '\b(?<level>DEBUG|INFO|WARN|ERROR|FATAL)\b' }
    set: { severity: "{level}" }
