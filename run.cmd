@echo off
rem The script beside this file, on Windows. It needs Python on PATH, or the py launcher.
setlocal
set "LAUNCH=python"
where py >nul 2>nul && set "LAUNCH=py -3"
if defined PYTHON set LAUNCH="%PYTHON%"
%LAUNCH% "%~dp0run" %*
exit /b %errorlevel%
